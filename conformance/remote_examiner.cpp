#include "remote_examiner.h"

#include <sporadic/internal/message.h>

#include <ctime>

#include "growth/plan.h"

namespace sporadic::kit {
namespace {

/// For what runs none of the tested kernels.
constexpr Seconds kPatience{120};

Seconds ProcessorTime() { return Seconds(static_cast<double>(std::clock()) / CLOCKS_PER_SEC); }

Json PlanToJson(Examiner& examiner, const Json& request) {
  std::vector<const Form*> forms;
  for (const Json& example : request["examples"])
    forms.push_back(&examiner.FormOf(FindPrimitive(request["op"].get<std::string>()), example));
  Json plan = Json::array();
  for (const PlannedCase& planned :
       request["check"] == Check::kGradient
           ? PlanGradientCases(forms, request["seed"], request["rounds"])
           : PlanLargeCases(forms, examiner.tested(), request["seed"], request["rounds"])) {
    plan.push_back({planned.form, RecipeToJson(planned.recipe), planned.cost});
  }
  return plan;
}

Json Perform(Examiner& examiner, const Json& request) {
  const std::string task = request["task"];
  if (task == "open") return Json::object();
  const std::string op = request["op"];
  if (task == "plan") return {{"plan", PlanToJson(examiner, request)}};
  if (task == "spell")
    return {{"inputs", examiner.Spell(op, request["case"], request["most"]).value_or(Json())}};
  Finding finding;
  if (task == "survey") {
    examiner.FormOf(FindPrimitive(op), request["case"]);
  } else {
    finding = examiner.Judge(op, request["case"], request["original"]);
  }
  return {{"verdict", finding.verdict},
          {"reason", finding.reason},
          {"held_against", finding.held_against},
          {"elements", finding.elements}};
}

Worker::Handler HandlerFor(const SessionOptions& tested) {
  return [tested, examiner = std::optional<Examiner>()](const Json& request) mutable {
    const Seconds start = ProcessorTime();
    Json answer;
    try {
      if (!examiner) examiner.emplace(tested);
      answer = Perform(*examiner, request);
    } catch (const std::exception& failure) {
      answer["error"] = failure.what();
    }
    answer["seconds"] = (ProcessorTime() - start).count();
    return answer;
  };
}

/// Why a reply has no proper answer, if so.
std::optional<std::string> FaultOf(const Worker::Reply& reply) {
  if (!reply.answer) return reply.ending;
  if (reply.answer->contains("error")) return reply.answer->at("error").get<std::string>();
  return std::nullopt;
}

}  // namespace

RemoteExaminer::RemoteExaminer(const SessionOptions& tested, Seconds limit)
    : worker_(HandlerFor(tested)), limit_(limit) {
  const Worker::Reply reply = worker_.Ask({{"task", "open"}}, kPatience);
  if (!reply.answer) Fail("cannot open the device {}: {}", Quote(tested.device), reply.ending);
  if (const auto fault = FaultOf(reply)) throw Error(*fault);
  opens_quickly_ = reply.answer->at("seconds") < 0.03;
}

Worker::Reply RemoteExaminer::Ask(const Json& request, Seconds limit) {
  if (!worker_.is_running()) worker_.Ask({{"task", "open"}}, kPatience);
  return worker_.Ask(request, limit);
}

Seconds RemoteExaminer::limit() const {
  return has_hung_ ? std::min(limit_, std::max(limit_ / 5, 8 * slowest_)) : limit_;
}

RemoteExaminer::Judged RemoteExaminer::AskToJudge(const char* task, const std::string& op,
                                                  const Json& json) {
  const Worker::Reply reply =
      Ask({{"task", task}, {"op", op}, {"case", json}, {"original", distrusts_kernels_}}, limit());
  Judged judged;
  if (const auto fault = FaultOf(reply)) {
    judged = {{Finding::Verdict::kFailed, *fault}, reply.has_hung};
  } else {
    const Json& answer = reply.answer.value_or(Json());
    judged = {{answer["verdict"], answer["reason"], answer["held_against"], answer["elements"],
               answer["seconds"]}};
  }
  slowest_ = std::max(slowest_, Seconds(judged.seconds));
  has_hung_ = has_hung_ || judged.has_hung;
  has_failed_ = has_failed_ || judged.verdict == Finding::Verdict::kFailed;
  return judged;
}

RemoteExaminer::Judged RemoteExaminer::Judge(const std::string& op, const Json& json) {
  return AskToJudge("judge", op, json);
}

RemoteExaminer::Judged RemoteExaminer::Survey(const std::string& op, const Json& json) {
  return AskToJudge("survey", op, json);
}

std::vector<RemoteExaminer::Planned> RemoteExaminer::Plan(const std::string& op,
                                                          const Json& examples, Check check,
                                                          uint64_t seed, int rounds) {
  const Worker::Reply reply = Ask({{"task", "plan"},
                                   {"op", op},
                                   {"examples", examples},
                                   {"check", check},
                                   {"seed", seed},
                                   {"rounds", rounds}},
                                  3 * limit_);
  if (const auto fault = FaultOf(reply)) throw Error(*fault);
  const Json answer = reply.answer.value_or(Json());
  std::vector<Planned> plan;
  for (const Json& planned : answer["plan"])
    plan.push_back({planned[0], RecipeFromJson(planned[1]), planned[2]});
  return plan;
}

std::optional<Json> RemoteExaminer::Spell(const std::string& op, const Json& json,
                                          int64_t most_elements) {
  const Worker::Reply reply =
      Ask({{"task", "spell"}, {"op", op}, {"case", json}, {"most", most_elements}}, limit());
  const Json inputs = reply.answer.value_or(Json::object()).value("inputs", Json());
  return inputs.is_null() ? std::nullopt : std::optional(inputs);
}

void RemoteExaminer::StartAfresh() {
  if (opens_quickly_ || std::exchange(has_failed_, false)) worker_.Stop();
}

}  // namespace sporadic::kit
