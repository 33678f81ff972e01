#include "platform/win32.h"
// After windows.h.
#include <shellapi.h>

#include <atomic>

#include "base/error.h"
#include "platform/files.h"
#include "platform/registry.h"
#include "platform/system.h"
#include "platform/variables.h"

namespace gpuwheel {
namespace {

std::atomic<bool> interrupt_requested = false;

HANDLE handle_of(Stream stream) {
  return GetStdHandle(stream == Stream::out ? STD_OUTPUT_HANDLE : STD_ERROR_HANDLE);
}

BOOL WINAPI on_console_event(DWORD /*event*/) {
  interrupt_requested = true;
  return TRUE;
}

Path chosen_home() {
  if (const std::string home = variable("GPUWHEEL_HOME"); !home.empty())
    return std::filesystem::absolute(home);
  const Path local = variable("LOCALAPPDATA");
  if (local.empty())
    throw Error::usage("there is no folder for gpuwheel's files", "LOCALAPPDATA is not set",
                       "set GPUWHEEL_HOME");
  return local / "gpuwheel";
}

}  // namespace

Os host_os() {
  return Os::windows;
}

std::string host_cpu() {
  return "x86_64";
}

std::string program_name(std::string_view stem) {
  return std::string(stem) + ".exe";
}

Strings start_program(int /*argc*/, char** /*argv*/) {
  SetConsoleCtrlHandler(on_console_event, TRUE);
  // Children inherit this: a missing DLL must fail, not wait behind a dialog.
  SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
  for (const Stream stream : {Stream::out, Stream::err})
    if (DWORD mode = 0; GetConsoleMode(handle_of(stream), &mode))
      SetConsoleMode(handle_of(stream), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
  int count = 0;
  wchar_t** wide = CommandLineToArgvW(GetCommandLineW(), &count);
  Strings arguments;
  for (int i = 0; i < count; ++i) arguments.push_back(win32::narrow(wide[i]));
  LocalFree(static_cast<void*>(wide));
  return arguments;
}

Path own_executable() {
  std::wstring path(32768, L'\0');
  path.resize(GetModuleFileNameW(nullptr, path.data(), static_cast<DWORD>(path.size())));
  return path;
}

std::uint32_t own_process_id() {
  return GetCurrentProcessId();
}

Strings environment_block() {
  Strings block;
  wchar_t* all = GetEnvironmentStringsW();
  for (const wchar_t* entry = all; *entry != L'\0'; entry += wcslen(entry) + 1)
    block.push_back(win32::narrow(entry));
  FreeEnvironmentStringsW(all);
  return block;
}

void check_interrupt() {
  if (interrupt_requested) throw Interrupted();
}

Path user_home() {
  return variable("USERPROFILE");
}

Path gpuwheel_home() {
  Path home = chosen_home();
  if (is_ascii(home.string()) && !contains(home.string(), " ")) return home;
  // Every build happens in here. nvcc cannot name a file outside the system's code page, and hipcc splits
  // paths at spaces.
  create_folder(home);
  return short_spelling(home);
}

unsigned processor_count() {
  return GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

int terminal_width(Stream stream) {
  CONSOLE_SCREEN_BUFFER_INFO info{};
  if (!GetConsoleScreenBufferInfo(handle_of(stream), &info)) return 0;
  return info.srWindow.Right - info.srWindow.Left + 1;
}

bool write_stream(Stream stream, std::string_view text) {
  DWORD written = 0;
  if (DWORD mode = 0; GetConsoleMode(handle_of(stream), &mode)) {
    const std::wstring wide = win32::widen(text);
    WriteConsoleW(handle_of(stream), wide.data(), static_cast<DWORD>(wide.size()), &written, nullptr);
    return true;
  }
  while (!text.empty() &&
         WriteFile(handle_of(stream), text.data(), static_cast<DWORD>(text.size()), &written, nullptr))
    text.remove_prefix(written);
  return text.empty() || (GetLastError() != ERROR_DISK_FULL && GetLastError() != ERROR_HANDLE_DISK_FULL);
}

struct StayAwake::State {};

StayAwake::StayAwake() {
  SetThreadExecutionState(ES_CONTINUOUS | ES_SYSTEM_REQUIRED);
}

StayAwake::~StayAwake() {
  SetThreadExecutionState(ES_CONTINUOUS);
}

}  // namespace gpuwheel
