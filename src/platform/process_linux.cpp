#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <utility>

#include "base/error.h"
#include "platform/guardian.h"
#include "platform/process.h"
#include "platform/process_tree.h"

namespace gpuwheel {
namespace {

class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }
  int get() const { return number_; }

 private:
  int number_ = -1;
};

struct Pipe {
  Descriptor read;
  Descriptor write;
};

Pipe make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0)
    throw Error("cannot create a pipe", std::generic_category().message(errno));
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::vector<char*> pointers_to(Strings& strings) {
  std::vector<char*> pointers;
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

// Most desktop kernels share the processors out among sessions first, and a new one starts at full weight.
// They refuse an ordinary user more than ten changes of weight a second; the build then keeps its weight.
void keep_low_priority() {
  if (getpriority(PRIO_PROCESS, 0) < 10) return;
  const Descriptor group(open("/proc/self/autogroup", O_WRONLY | O_CLOEXEC));
  [[maybe_unused]] const ssize_t written = write(group.get(), "10", 2);
}

// Runs in the child. A program that started before its guardian could outlive a killed gpuwheel, and write to
// a folder that the next run has locked.
bool wait_for_guardian(pid_t parent, const Pipe& ready) {
  std::signal(SIGTERM, SIG_DFL);  // gpuwheel's own handler would swallow the signal
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (getppid() != parent) return false;  // killed before the line above could take effect
  close(ready.write.get());
  char byte = 0;
  ssize_t count = 0;
  while ((count = read(ready.read.get(), &byte, 1)) < 0 && errno == EINTR) {
  }
  return count == 1;
}

// Runs between fork and exec, so it must not allocate. `out` is -1 to keep the parent's streams.
bool prepare_child(const Command& command, int out, int err) {
  std::signal(SIGPIPE, SIG_DFL);
  if (command.low_priority) setpriority(PRIO_PROCESS, 0, 10);
  if (out < 0) {
    // A child without a session of its own must outlast gpuwheel until the guardian has found its
    // descendants.
    prctl(PR_SET_PDEATHSIG, 0);
  } else {
    // A session of its own marks all descendants, also those that ninja puts in new process groups.
    setsid();
    keep_low_priority();
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(out, STDOUT_FILENO);
    dup2(err, STDERR_FILENO);
  }
  return command.folder.empty() || chdir(command.folder.c_str()) == 0;
}

void wait_for(pid_t process) {
  while (waitpid(process, nullptr, 0) < 0 && errno == EINTR) {
  }
}

}  // namespace

struct Child::State {
  pid_t pid = -1;
  Descriptor exit_watch;  // readable once the process has ended; absent before Linux 5.3
  std::array<Descriptor, 2> pipes;
  std::optional<int> status;
  TreeMemory tree;
  std::optional<Guardian> guardian;

  State() = default;
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    if (pid < 0) return;
    end_process_tree(pid);
    guardian.reset();
    wait_for(pid);
  }

  // Returns whether there was any output.
  bool pump(int timeout, const OutputSink& sink) {
    std::array<pollfd, 3> watched{
        {{pipes[0].get(), POLLIN, 0}, {pipes[1].get(), POLLIN, 0}, {exit_watch.get(), POLLIN, 0}}};
    if (::poll(watched.data(), watched.size(), exit_watch.get() < 0 ? std::min(timeout, 10) : timeout) <= 0)
      return false;
    bool any = false;
    for (std::size_t i = 0; i < pipes.size(); ++i) {
      if (watched[i].revents == 0) continue;
      std::array<char, 65536> buffer;
      const ssize_t count = read(pipes[i].get(), buffer.data(), buffer.size());
      if (count == 0) pipes[i] = Descriptor();
      if (count <= 0) continue;
      any = true;
      if (sink) sink(i == 0 ? Stream::out : Stream::err, {buffer.data(), static_cast<std::size_t>(count)});
    }
    return any;
  }
};

Child::Child(const Command& command, Output output) : state_(std::make_unique<State>()) {
  const Path program = resolve_program(command);
  Strings arguments = command.argv;
  // Python finds its environment through argv[0].
  arguments.front() = program.string();
  Strings block;
  if (command.variables)
    for (const auto& [name, value] : command.variables->entries())
      block.push_back(fmt::format("{}={}", name, value));
  const std::vector<char*> argv = pointers_to(arguments);
  const std::vector<char*> envp = pointers_to(block);

  Pipe out = output == Output::inherit ? Pipe{} : make_pipe();
  Pipe err = output == Output::separate ? make_pipe() : Pipe{};
  Pipe failure = make_pipe();
  Pipe ready = make_pipe();
  const pid_t parent = getpid();
  const pid_t pid = fork();
  int code = errno;
  if (pid == 0) {
    if (wait_for_guardian(parent, ready) &&
        prepare_child(command, out.write.get(), (output == Output::separate ? err : out).write.get()))
      execve(program.c_str(), argv.data(), command.variables ? envp.data() : environ);
    code = errno;
    _exit(write(failure.write.get(), &code, sizeof code) < 0 ? 126 : 127);
  }
  state_->pid = pid;
  failure.write = Descriptor();
  if (pid > 0) state_->guardian.emplace(pid, ready.write.get());
  ready.write = Descriptor();
  if (pid < 0 || read(failure.read.get(), &code, sizeof code) > 0)
    throw Error(fmt::format("cannot run `{}`", program), std::generic_category().message(code));
  state_->exit_watch = Descriptor(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  state_->pipes = {std::move(out.read), std::move(err.read)};
}

Child::Child(Child&&) noexcept = default;
Child& Child::operator=(Child&&) noexcept = default;
Child::~Child() = default;

std::uint64_t Child::memory() {
  return state_->tree.measure(state_->pid);
}

std::optional<int> Child::poll(std::chrono::milliseconds timeout, const OutputSink& sink) {
  if (state_->status) return state_->status;
  state_->pump(static_cast<int>(timeout.count()), sink);
  // WNOWAIT keeps the process id taken until the whole tree has been ended.
  siginfo_t info{};
  if (waitid(P_PID, state_->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid == 0)
    return std::nullopt;
  // Bounded, because a descendant may hold the pipe and go on writing.
  for (int reads = 0; reads < 64 && state_->pump(0, sink); ++reads) {
  }
  return state_->status = info.si_code == CLD_EXITED ? info.si_status : 128 + info.si_status;
}

}  // namespace gpuwheel
