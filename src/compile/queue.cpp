#include "compile/queue.h"

#include <cmath>
#include <cstring>
#include <random>
#include <thread>

#include "base/error.h"
#include "platform/files.h"

namespace gpuwheel::compile {
namespace {

constexpr double longest_silence = 15;  // seconds

// The file never leaves the machine, so it holds the structures as they lie in memory.
struct QueueHeader {
  std::uint64_t format = 0x6777'0001'0000 + sizeof(Ticket);
  std::uint64_t budget = 0;
  std::uint64_t slots = 0;
  std::uint64_t tickets = 0;
  std::uint64_t lessons = 0;
  double written = 0;
};

// Steady clocks count from the machine's start on both systems, so processes can compare them.
double queue_clock() {
  return Seconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

template <typename Item>
bool take_items(std::string_view& bytes, std::uint64_t count, std::vector<Item>& items) {
  if (count > bytes.size() / sizeof(Item)) return false;
  items.resize(count);
  if (count > 0) std::memcpy(items.data(), bytes.data(), count * sizeof(Item));
  bytes.remove_prefix(count * sizeof(Item));
  return true;
}

template <typename Item>
void append_items(std::string& bytes, const std::vector<Item>& items) {
  if (!items.empty()) bytes.append(reinterpret_cast<const char*>(items.data()), items.size() * sizeof(Item));
}

// A damaged queue is an empty one: each launcher puts its ticket back at its next turn.
Scheduler load_queue(const File& file, double now) {
  std::string content(std::min(file.size(), 16 * mib), '\0');
  std::string_view bytes(content.data(), file.read_at(0, content));
  std::vector<QueueHeader> header;
  Scheduler queue;
  if (!take_items(bytes, 1, header) || header[0].format != QueueHeader().format ||
      std::abs(now - header[0].written) > longest_silence ||
      !take_items(bytes, header[0].tickets, queue.tickets) ||
      !take_items(bytes, header[0].lessons, queue.lessons))
    return {};
  queue.budget = header[0].budget;
  queue.slots = static_cast<std::uint32_t>(header[0].slots);
  std::erase_if(queue.tickets,
                [now](const Ticket& t) { return t.threads == 0 || now - t.seen > longest_silence; });
  return queue;
}

void save_queue(File& file, const Scheduler& queue, double now) {
  std::string bytes;
  append_items<QueueHeader>(bytes, {{.budget = queue.budget,
                                     .slots = queue.slots,
                                     .tickets = queue.tickets.size(),
                                     .lessons = queue.lessons.size(),
                                     .written = now}});
  append_items(bytes, queue.tickets);
  append_items(bytes, queue.lessons);
  file.seek(0);
  file.write(bytes);
}

}  // namespace

QueuePlace::QueuePlace(Path file, const Options& options, const Ticket& request)
    : file_(std::move(file)), options_(options), ticket_(request) {
  create_folder(file_.parent_path());
  ticket_.id = std::uint64_t{std::random_device{}()} << 32 | own_process_id();
  ticket_.arrived = queue_clock();
}

QueuePlace::~QueuePlace() {
  try {
    update([](Scheduler& queue, Ticket& mine) { queue.finish(mine.id); });
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the place lapses by itself
  }
}

void QueuePlace::update(const std::function<void(Scheduler&, Ticket&)>& change) {
  File file(file_, File::Mode::update);
  while (!file.try_lock()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  const double now = queue_clock();
  Scheduler queue = load_queue(file, now);
  // What is available shrinks as compiles run, so only the first launcher asks.
  if (queue.tickets.empty() || queue.slots == 0) {
    queue.budget = options_.memory > 0 ? options_.memory : default_budget();
    queue.slots = options_.jobs > 0 ? options_.jobs : processor_count();
  }
  // Each run, and each launcher outside a run, may have its own limits, and the strictest holds until the
  // queue is empty.
  if (options_.memory > 0) queue.budget = std::min(queue.budget, options_.memory);
  if (options_.jobs > 0) queue.slots = std::min(queue.slots, options_.jobs);
  if (queue.find(ticket_.id) == nullptr) queue.tickets.push_back(ticket_);
  change(queue, *queue.find(ticket_.id));
  queue.decide(now);
  if (Ticket* mine = queue.find(ticket_.id)) {
    mine->seen = queue_clock();
    ticket_ = *mine;
    sampling_interval_ = queue.sampling_interval(*mine, now);
    is_near_front_ = mine - queue.tickets.data() < 2 * std::int64_t{queue.slots};
  }
  budget_ = queue.budget;
  save_queue(file, queue, now);
}

void QueuePlace::wait_for_turn() {
  for (;;) {
    // One that is stopped before it began has lost nothing.
    update([](Scheduler& /*queue*/, Ticket& mine) {
      if (mine.state == Ticket::State::stopping) mine.state = Ticket::State::waiting;
    });
    if (ticket_.state == Ticket::State::running) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(is_near_front_ ? 40 : 160));
    check_interrupt();
  }
}

bool QueuePlace::report(std::uint64_t memory) {
  update([memory](Scheduler& /*queue*/, Ticket& mine) { mine.observe(memory, queue_clock()); });
  return ticket_.state == Ticket::State::running;
}

void QueuePlace::requeue(bool alone) {
  update([alone](Scheduler& /*queue*/, Ticket& mine) {
    mine.requeue();
    mine.alone = mine.alone || alone;
  });
}

}  // namespace gpuwheel::compile
