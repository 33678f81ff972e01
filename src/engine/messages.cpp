#include "engine/messages.h"

namespace gpuwheel::engine {
namespace {

// A message is a flat array of a structure's members. Each structure lists its members once, in a function
// that both a MessageWriter and a MessageReader go through.
class MessageWriter {
 public:
  Value take() { return std::move(items_); }

  template <typename... Members>
  void operator()(Members&... members) {
    (write(members), ...);
  }

 private:
  template <typename Member>
  void write(const Member& member) {
    if constexpr (std::is_enum_v<Member>)
      items_.push(static_cast<int>(member));
    else
      items_.push(member);
  }
  void write(const Seconds& time) { items_.push(time.count()); }
  void write(const std::vector<std::uint64_t>& numbers) {
    Value list = Value::array();
    for (const std::uint64_t number : numbers) list.push(number);
    items_.push(std::move(list));
  }

  Value items_ = Value::array();
};

class MessageReader {
 public:
  explicit MessageReader(const Value& message) : items_(&message.items()) {}

  template <typename... Members>
  void operator()(Members&... members) {
    (read(at_ < items_->size() ? (*items_)[at_++] : missing_, members), ...);
  }

 private:
  template <typename Member>
  static void read(const Value& item, Member& member) {
    member = static_cast<Member>(item.integer());
  }
  static void read(const Value& item, bool& flag) { flag = item.boolean(); }
  static void read(const Value& item, double& number) { number = item.real(); }
  static void read(const Value& item, Seconds& time) { time = Seconds(item.real()); }
  static void read(const Value& item, std::string& text) { text = item.text(); }
  static void read(const Value& item, std::vector<std::uint64_t>& numbers) {
    for (const Value& number : item.items()) numbers.push_back(static_cast<std::uint64_t>(number.integer()));
  }

  const std::vector<Value>* items_;
  std::size_t at_ = 0;
  Value missing_;
};

template <typename Visitor>
void visit_members(Visitor& visit, Claim& claim) {
  bool has_job = claim.job.has_value();
  visit(claim.client, claim.limits.memory, claim.limits.jobs, claim.set_aside, claim.key, claim.key_state,
        claim.default_budget, claim.family.peaks, claim.family.longest_pause, has_job);
  if (!has_job) return;
  Job& job = claim.job ? *claim.job : claim.job.emplace();
  visit(job.id, job.arrived, job.alone, job.stops, job.state, job.threads, job.started);
  Demand& demand = job.demand;
  visit(demand.family, demand.memory, demand.duration, demand.known, demand.steepness, demand.threads,
        demand.run, demand.group);
  Usage& usage = job.usage;
  visit(usage.now, usage.peak, usage.growth, usage.steepness, usage.measured_at, usage.step, usage.stepped_at,
        usage.longest_pause);
}

template <typename Visitor>
void visit_members(Visitor& visit, Grant& grant) {
  visit(grant.client, grant.key, grant.key_state, grant.job, grant.state, grant.threads, grant.started,
        grant.sampling_interval, grant.budget, grant.default_budget, grant.family.peaks,
        grant.family.longest_pause);
}

template <typename Structure>
Value write_message(Structure structure) {
  MessageWriter writer;
  visit_members(writer, structure);
  return writer.take();
}

template <typename Structure>
Structure read_message(const Value& message) {
  MessageReader reader(message);
  Structure structure;
  visit_members(reader, structure);
  return structure;
}

}  // namespace

Value to_message(const Claim& claim) {
  return write_message(claim);
}

Value to_message(const Grant& grant) {
  return write_message(grant);
}

Claim claim_from(const Value& message) {
  auto claim = read_message<Claim>(message);
  if (claim.job) claim.job->threads = std::max(claim.job->threads, 1U);
  return claim;
}

Grant grant_from(const Value& message) {
  return read_message<Grant>(message);
}

}  // namespace gpuwheel::engine
