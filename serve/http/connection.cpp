#include "http/connection.h"

#include <poll.h>

#include <boost/asio/post.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/http/status.hpp>

namespace sporadic::serve {
namespace {

namespace http = boost::beast::http;
using namespace std::chrono_literals;

constexpr size_t kLongestHeader = 32 << 10;
/// Less than this is not counted, so that large bodies cannot crowd out small ones.
constexpr size_t kSmallBody = 64 << 10;
/// Longer than the usual 60 s of load balancers, so that it is they who close.
constexpr Clock::duration kBetweenRequests = 75s;
constexpr Clock::duration kForHeader = 10s;
constexpr Clock::duration kForProbe = 200ms;
constexpr Clock::duration kForLingering = 5s;
/// When the server stops, a request may already be on its way over an idle connection.
constexpr Clock::duration kForLastRequest = 1s;
/// A client may close its side once it has asked, so only a long run is given up for that.
constexpr Clock::duration kBeforeGivingUp = 1s;

constexpr const char* kBuffersFull =
    "the server is overloaded: the bodies under way fill its buffers (--buffer-limit)";

#ifdef POLLRDHUP
constexpr auto kPeerClosed = POLLRDHUP;
#else
constexpr auto kPeerClosed = POLLHUP;  // It may miss a client that closes in good order.
#endif

bool HasHungUp(asio::ip::tcp::socket& socket) {
  pollfd peer{.fd = socket.native_handle(), .events = kPeerClosed, .revents = 0};
  return poll(&peer, 1, 0) == 1;
}

std::string HeadOf(const Response& response, bool keeps_alive) {
  std::string head =
      fmt::format("HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\nConnection: {}\r\n",
                  response.status,
                  std::string_view(http::obsolete_reason(http::int_to_status(response.status))),
                  response.type, response.body.size(), keeps_alive ? "keep-alive" : "close");
  if (response.json_length)
    head += fmt::format("{}: {}\r\n", kJsonLengthHeader, *response.json_length);
  if (!response.allowed.empty()) head += fmt::format("Allow: {}\r\n", response.allowed);
  if (response.status == kUnavailable) head += "Retry-After: 1\r\n";
  return head += "\r\n";
}

}  // namespace

Connection::Connection(asio::ip::tcp::socket socket, Traffic& traffic)
    : socket_(std::move(socket)),
      traffic_(&traffic),
      answered_(socket_.get_executor(), Clock::time_point::max()) {
  socket_.set_option(asio::ip::tcp::no_delay(true));
  Begin(Step::kIdle, std::min<Clock::duration>(kForHeader, traffic.limits.time));
}

asio::awaitable<void> Connection::Converse(bool may_stay) {
  for (bool keeps_alive = true; keeps_alive; Begin(Step::kIdle, kBetweenRequests)) {
    if (buffer_.size() == 0) {
      const bool has_request = co_await Fill();
      if (!has_request) co_return;
    }
    const Clock::time_point start = Clock::now();
    Parser parser;
    Response response;
    try {
      const bool is_whole = co_await Receive(parser);
      if (!is_whole) co_return;
      response = co_await Ask(parser);
      keeps_alive = may_stay && parser.keep_alive() && !traffic_->is_stopping();
    } catch (const Refusal&) {
      response = ErrorResponse();
      keeps_alive = false;
    }
    parser.get().body() = std::string();
    if (!Hold(response.body.size())) response = ErrorResponse(kUnavailable, kBuffersFull);
    traffic_->service->Record(parser.get().target(), response, Clock::now() - start);
    co_await Send(response, parser.get().method() != http::verb::head, keeps_alive);
    Hold(0);
  }
  co_await Linger();
}

asio::awaitable<void> Connection::TurnAway() {
  // A server that is merely full must not be restarted for failing its probe.
  Begin(Step::kIdle, kForProbe);
  co_await Fill();
  const std::string_view start(static_cast<const char*>(buffer_.data().data()), buffer_.size());
  if (start.starts_with("GET /v2/health/")) co_return co_await Converse(false);

  const Response response = ErrorResponse(
      kUnavailable,
      fmt::format("the server is overloaded: {} connections are open (--connection-limit)",
                  traffic_->limits.connections));
  traffic_->service->Record("", response, {});
  co_await Send(response, true, false);
  co_await Linger();
}

void Connection::Check(Clock::time_point now) {
  if (step_ == Step::kRun) {
    if (now > began_ + kBeforeGivingUp && HasHungUp(socket_)) client_left_.request_stop();
    return;
  }
  if (step_ == Step::kIdle && traffic_->is_stopping()) {
    deadline_ = std::min(deadline_, traffic_->stopped.load() + kForLastRequest);
  }
  if (now > deadline_) socket_.cancel();
}

void Connection::Begin(Step step, Clock::duration time) {
  step_ = step;
  began_ = Clock::now();
  deadline_ = began_ + time;
}

asio::awaitable<bool> Connection::Fill() {
  constexpr size_t kFirstRead = 8 << 10;
  boost::system::error_code error;
  const auto room = buffer_.prepare(step_ == Step::kIdle ? kFirstRead : kSmallBody);
  const size_t count =
      co_await socket_.async_read_some(room, asio::redirect_error(asio::use_awaitable, error));
  buffer_.commit(count);
  co_return !error && (step_ == Step::kIdle || Clock::now() <= deadline_);
}

asio::awaitable<bool> Connection::Receive(Parser& parser) {
  const Limits& limits = traffic_->limits;
  Begin(Step::kTransfer, std::min<Clock::duration>(kForHeader, limits.time));
  parser.header_limit(kLongestHeader);
  parser.body_limit(limits.body);
  bool has_header = false;
  for (size_t taken = Parse(parser, 0); !parser.is_done(); taken += Parse(parser, taken)) {
    if (parser.is_header_done() && !std::exchange(has_header, true)) {
      deadline_ = began_ + limits.time;
      if (boost::beast::iequals(parser.get()[http::field::expect], "100-continue")) {
        const auto go_on = asio::buffer(std::string_view("HTTP/1.1 100 Continue\r\n\r\n"));
        co_await asio::async_write(socket_, go_on, asio::use_awaitable);
      }
    }
    const bool has_more = co_await Fill();
    if (has_more) continue;
    if (Clock::now() <= deadline_) co_return false;
    Refuse(kBadRequest, "the request's {} did not arrive within {} ms",
           has_header ? "body" : "header", (deadline_ - began_) / 1ms);
  }
  co_return true;
}

size_t Connection::Parse(Parser& parser, size_t taken_before) {
  size_t taken = 0;
  boost::system::error_code error;
  while (!error && !parser.is_done() && buffer_.size() > 0) {
    const bool is_in_header = !parser.is_header_done();
    const size_t count = parser.put(buffer_.data(), error);
    buffer_.consume(count);
    taken += count;
    // Beast limits only what it is given at once.
    if (is_in_header && taken_before + taken > kLongestHeader) error = http::error::header_limit;
  }
  if (error == http::error::body_limit) {
    Refuse(kTooLarge, "the body is longer than {} bytes (--body-limit)", traffic_->limits.body);
  }
  if (error == http::error::header_limit ||
      (!parser.is_done() && buffer_.size() > kLongestHeader)) {
    Refuse(kBadRequest, "the header is longer than {} bytes", kLongestHeader);
  }
  if (error && error != http::error::need_more)
    Refuse(kBadRequest, "this is not HTTP: {}", error.message());
  if (parser.is_header_done() && !parser.chunked() &&
      parser.get().count(http::field::transfer_encoding) > 0) {
    Refuse(kBadRequest, "the only Transfer-Encoding is chunked");
  }
  if (!Hold(parser.get().body().size())) throw Refusal(kUnavailable, kBuffersFull);
  return taken;
}

asio::awaitable<Response> Connection::Ask(Parser& parser) {
  Begin(Step::kRun, {});
  auto& message = parser.get();
  Response answer;
  Exchange exchange;
  exchange.request = {.method = message.method_string(),
                      .target = message.target(),
                      .encoding = message[http::field::content_encoding],
                      .json_length = message[kJsonLengthHeader],
                      .body = std::move(message.body())};
  exchange.client_left = client_left_.get_token();
  exchange.reply = [this, &answer](Response response) {
    answer = std::move(response);
    const auto thread = answered_.get_executor();  // The connection may end before `post` returns.
    asio::post(thread, [this] { answered_.cancel(); });
  };
  traffic_->service->Handle(std::move(exchange));
  boost::system::error_code cancelled;
  co_await answered_.async_wait(asio::redirect_error(asio::use_awaitable, cancelled));
  co_return answer;
}

asio::awaitable<void> Connection::Send(const Response& response, bool has_body, bool keeps_alive) {
  Begin(Step::kTransfer, traffic_->limits.time);
  const std::string head = HeadOf(response, keeps_alive);
  const std::array parts{asio::buffer(head), asio::buffer(response.body, has_body ? SIZE_MAX : 0)};
  co_await asio::async_write(socket_, parts, asio::use_awaitable);
}

asio::awaitable<void> Connection::Linger() {
  Begin(Step::kTransfer, std::min<Clock::duration>(kForLingering, traffic_->limits.time));
  socket_.shutdown(asio::socket_base::shutdown_send);
  for (bool has_more = true; has_more; buffer_.clear()) has_more = co_await Fill();
}

bool Connection::Hold(size_t bytes) {
  const int64_t counted = bytes > kSmallBody ? static_cast<int64_t>(bytes) : 0;
  if (counted == held_) return true;
  const int64_t total = traffic_->bytes_held += counted - std::exchange(held_, counted);
  if (counted == 0 || total <= traffic_->limits.buffers) return true;
  traffic_->bytes_held -= std::exchange(held_, 0);
  return false;
}

}  // namespace sporadic::serve
