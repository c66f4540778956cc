#include <sporadic/internal/fork.h>
#include <sporadic/internal/rules.h>

#include <atomic>
#include <map>
#include <mutex>

namespace sporadic {
namespace {

struct RuleRegistry {
  ForkSafe<std::mutex> mutex;
  std::map<Stage, std::vector<RegisteredRule>> rules;
};

RuleRegistry& Rules() {
  static RuleRegistry registry;
  return registry;
}

}  // namespace

uint64_t NextRegistration() {
  static constinit std::atomic<uint64_t> count = 0;
  return ++count;
}

RewriteRegistration::RewriteRegistration(RewriteRule rule) {
  const std::scoped_lock lock(Rules().mutex);
  std::vector<RegisteredRule>& rules = Rules().rules[rule.stage];
  rules.insert(rules.begin(), {std::move(rule), NextRegistration()});
}

std::vector<RegisteredRule> RulesOf(Stage stage) {
  const std::scoped_lock lock(Rules().mutex);
  return Rules().rules[stage];
}

}  // namespace sporadic
