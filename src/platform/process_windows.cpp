#include <array>
#include <mutex>

#include "base/error.h"
#include "platform/command_line.h"
#include "platform/pdb_server.h"
#include "platform/process.h"
#include "platform/win32.h"
// After windows.h.
#include <psapi.h>

namespace gpuwheel {
namespace {

struct Pipe {
  win32::Handle read;
  win32::Handle write;
};

// Makes a new process a member of a job from its first moment. Were it added afterwards, a kill of gpuwheel
// in between would leave the process behind.
class JobAttribute {
 public:
  explicit JobAttribute(HANDLE job) : job_(job) {
    SIZE_T size = 0;
    InitializeProcThreadAttributeList(nullptr, 1, 0, &size);
    bytes_.resize(size);
    if (!InitializeProcThreadAttributeList(list(), 1, 0, &size) ||
        !UpdateProcThreadAttribute(list(), 0, PROC_THREAD_ATTRIBUTE_JOB_LIST, static_cast<void*>(&job_),
                                   sizeof job_, nullptr, nullptr))
      throw Error("cannot prepare a job for a process", win32::error_text());
  }
  JobAttribute(const JobAttribute&) = delete;
  JobAttribute& operator=(const JobAttribute&) = delete;
  ~JobAttribute() { DeleteProcThreadAttributeList(list()); }

  LPPROC_THREAD_ATTRIBUTE_LIST list() {
    return reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(bytes_.data());
  }

 private:
  HANDLE job_;
  std::vector<char> bytes_;
};

Pipe make_pipe() {
  HANDLE read = nullptr;
  HANDLE write = nullptr;
  // Large, because the pipe is polled.
  if (!CreatePipe(&read, &write, nullptr, 1U << 20)) throw Error("cannot create a pipe", win32::error_text());
  SetHandleInformation(write, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
  return {win32::Handle(read), win32::Handle(write)};
}

win32::Handle open_null_input() {
  SECURITY_ATTRIBUTES inherited{sizeof inherited, nullptr, TRUE};
  return win32::Handle(CreateFileW(L"NUL", GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE, &inherited,
                                   OPEN_EXISTING, 0, nullptr));
}

// Closing the job, also by the death of gpuwheel, ends every process in it.
win32::Handle make_job() {
  win32::Handle job(CreateJobObjectW(nullptr, nullptr));
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
  limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
  if (!job || !SetInformationJobObject(job.get(), JobObjectExtendedLimitInformation, &limits, sizeof limits))
    throw Error("cannot create a job object", win32::error_text());
  return job;
}

// Not ComSpec, which may name a shell with other rules.
Path command_interpreter() {
  std::wstring folder(MAX_PATH, L'\0');
  folder.resize(GetSystemDirectoryW(folder.data(), MAX_PATH));
  return Path(folder) / "cmd.exe";
}

struct JobMembers {
  std::vector<win32::Handle> own;
  // One mspdbsrv serves all of Visual C++'s compiles, and joins the job of whichever came first.
  bool has_shared_server = false;
};

JobMembers job_members(HANDLE job) {
  struct {
    JOBOBJECT_BASIC_PROCESS_ID_LIST head;
    std::array<ULONG_PTR, 1024> more;
  } list{};
  QueryInformationJobObject(job, JobObjectBasicProcessIdList, &list, sizeof list, nullptr);
  JobMembers members;
  for (DWORD i = 0; i < list.head.NumberOfProcessIdsInList; ++i) {
    const auto id = static_cast<DWORD>(i == 0 ? list.head.ProcessIdList[0] : list.more[i - 1]);
    win32::Handle process(
        OpenProcess(PROCESS_QUERY_INFORMATION | PROCESS_VM_READ | PROCESS_TERMINATE, FALSE, id));
    std::array<wchar_t, 1024> name{};
    auto size = static_cast<DWORD>(name.size());
    if (!process) continue;
    QueryFullProcessImageNameW(process.get(), 0, name.data(), &size);
    if (lower(Path(name.data()).filename().string()) == "mspdbsrv.exe")
      members.has_shared_server = true;
    else
      members.own.push_back(std::move(process));
  }
  return members;
}

std::wstring environment_text(const Variables& variables) {
  std::wstring block;
  for (const auto& [name, value] : variables.entries())
    block += win32::widen(fmt::format("{}={}", name, value)) + L'\0';
  return block + L'\0';
}

}  // namespace

struct Child::State {
  win32::Handle job = make_job();
  win32::Handle process;
  std::array<win32::Handle, 2> pipes;
  bool owns_pdb_server = false;

  State() = default;
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    if (owns_pdb_server || !job_members(job.get()).has_shared_server) {
      TerminateJobObject(job.get(), 1);
    } else {
      // Several rounds, because a process may start another before it ends.
      for (int round = 0; round < 3; ++round) {
        const JobMembers members = job_members(job.get());
        for (const win32::Handle& member : members.own) TerminateProcess(member.get(), 1);
      }
      JOBOBJECT_EXTENDED_LIMIT_INFORMATION no_limits{};
      SetInformationJobObject(job.get(), JobObjectExtendedLimitInformation, &no_limits, sizeof no_limits);
    }
    // Wait, so that the caller can remove files that the processes held.
    if (process) WaitForSingleObject(process.get(), 5000);
  }

  // Returns whether there was any output.
  bool pump(const OutputSink& sink) {
    bool any = false;
    for (std::size_t i = 0; i < pipes.size(); ++i) {
      DWORD size = 0;
      if (!pipes[i] || !PeekNamedPipe(pipes[i].get(), nullptr, 0, nullptr, &size, nullptr) || size == 0)
        continue;
      std::string bytes(size, '\0');
      if (!ReadFile(pipes[i].get(), bytes.data(), size, &size, nullptr)) continue;
      any = true;
      if (sink) sink(i == 0 ? Stream::out : Stream::err, {bytes.data(), size});
    }
    return any;
  }
};

Child::Child(const Command& command, Output output) : state_(std::make_unique<State>()) {
  const Path program = resolve_program(command).make_preferred();
  Strings arguments = command.argv;
  arguments.front() = program.string();
  std::wstring line = win32::widen(windows_command_line(arguments));
  Variables variables = command.variables ? *command.variables : Variables::inherited();
  if (is_batch_file(program)) variables.set(percent_variable, "%");
  state_->owns_pdb_server = variables.get(pdb_server_variable) != variable(pdb_server_variable);
  std::wstring block = environment_text(variables);
  const Path image = is_batch_file(program) ? command_interpreter() : program;

  // One at a time, or a child would inherit the pipes meant for another.
  static std::mutex starting;
  const std::scoped_lock lock(starting);
  Pipe out = output == Output::inherit ? Pipe{} : make_pipe();
  Pipe err = output == Output::separate ? make_pipe() : Pipe{};
  const win32::Handle input = open_null_input();
  JobAttribute in_job(state_->job.get());
  STARTUPINFOEXW extended{.lpAttributeList = in_job.list()};
  STARTUPINFOW& startup = extended.StartupInfo;
  startup.cb = sizeof extended;
  startup.dwFlags = STARTF_USESTDHANDLES;
  const bool inherit = output == Output::inherit;
  startup.hStdInput = inherit ? GetStdHandle(STD_INPUT_HANDLE) : input.get();
  startup.hStdOutput = inherit ? GetStdHandle(STD_OUTPUT_HANDLE) : out.write.get();
  startup.hStdError = inherit ? GetStdHandle(STD_ERROR_HANDLE) : (err.write ? err : out).write.get();

  const DWORD flags = EXTENDED_STARTUPINFO_PRESENT | CREATE_UNICODE_ENVIRONMENT |
                      (command.low_priority ? BELOW_NORMAL_PRIORITY_CLASS : 0);
  PROCESS_INFORMATION started{};
  if (!CreateProcessW(image.c_str(), line.data(), nullptr, nullptr, TRUE, flags, block.data(),
                      command.folder.empty() ? nullptr : command.folder.c_str(), &startup, &started))
    throw Error(fmt::format("cannot run `{}`", program), win32::error_text());
  const win32::Handle thread(started.hThread);
  state_->process.reset(started.hProcess);
  state_->pipes = {std::move(out.read), std::move(err.read)};
}

Child::Child(Child&&) noexcept = default;
Child& Child::operator=(Child&&) noexcept = default;
Child::~Child() = default;

std::uint64_t Child::memory() {
  std::uint64_t total = 0;
  const JobMembers members = job_members(state_->job.get());
  for (const win32::Handle& member : members.own)
    if (PROCESS_MEMORY_COUNTERS use{}; GetProcessMemoryInfo(member.get(), &use, sizeof use))
      total += std::max(use.WorkingSetSize, use.PagefileUsage);
  return total;
}

std::optional<int> Child::poll(std::chrono::milliseconds timeout, const OutputSink& sink) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  while (WaitForSingleObject(state_->process.get(), timeout.count() > 0 ? 10 : 0) == WAIT_TIMEOUT)
    if (state_->pump(sink) || std::chrono::steady_clock::now() >= deadline) return std::nullopt;
  state_->pump(sink);
  DWORD status = 1;
  GetExitCodeProcess(state_->process.get(), &status);
  return static_cast<int>(status);
}

}  // namespace gpuwheel
