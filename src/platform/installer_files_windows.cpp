#include "platform/win32.h"
// After windows.h.
#include <fdi.h>
#include <msi.h>
#include <msiquery.h>

#include <exception>
#include <optional>

#include "base/error.h"
#include "platform/files.h"
#include "platform/installer_files.h"
#include "platform/system.h"

namespace gpuwheel {
namespace {

// Loaded on first use: gpuwheel starts once per compile, and msi.dll brings a dozen other libraries along.
template <typename Function>
Function* system_function(const wchar_t* library, const char* name) {
  HMODULE module = LoadLibraryExW(library, nullptr, LOAD_LIBRARY_SEARCH_SYSTEM32);
  const FARPROC address = module != nullptr ? GetProcAddress(module, name) : nullptr;
  if (address == nullptr)
    throw Error(fmt::format("cannot use Windows' {}", win32::narrow(library)), win32::error_text());
  return reinterpret_cast<Function*>(reinterpret_cast<void (*)()>(address));
}

#define SYSTEM_FUNCTION(library, name) system_function<decltype(name)>(library, #name)

struct MsiLibrary {
  decltype(&MsiOpenDatabaseW) open_database = SYSTEM_FUNCTION(L"msi.dll", MsiOpenDatabaseW);
  decltype(&MsiDatabaseIsTablePersistentW) has_table =
      SYSTEM_FUNCTION(L"msi.dll", MsiDatabaseIsTablePersistentW);
  decltype(&MsiDatabaseOpenViewW) open_view = SYSTEM_FUNCTION(L"msi.dll", MsiDatabaseOpenViewW);
  decltype(&MsiViewExecute) execute = SYSTEM_FUNCTION(L"msi.dll", MsiViewExecute);
  decltype(&MsiViewFetch) fetch = SYSTEM_FUNCTION(L"msi.dll", MsiViewFetch);
  decltype(&MsiRecordGetStringW) get_string = SYSTEM_FUNCTION(L"msi.dll", MsiRecordGetStringW);
  decltype(&MsiCloseHandle) close = SYSTEM_FUNCTION(L"msi.dll", MsiCloseHandle);
};

const MsiLibrary& msi_library() {
  static const MsiLibrary library;
  return library;
}

struct MsiHandle {
  MsiHandle() = default;
  MsiHandle(const MsiHandle&) = delete;
  MsiHandle& operator=(const MsiHandle&) = delete;
  ~MsiHandle() {
    if (value != 0) msi_library().close(value);
  }
  MSIHANDLE value = 0;
};

// The cabinet library does its I/O through callbacks that get no pointer of ours, only a handle.
struct CabinetInput {
  File file;
  std::uint64_t position = 0;
};

struct CabinetJob {
  Path cabinet;
  const std::function<Path(const std::string&)>& place;
  std::optional<File> output{};
  std::exception_ptr failure{};
};

thread_local CabinetJob* cabinet_job = nullptr;
constexpr INT_PTR cabinet_output_handle = 1;

// An exception must not pass through the library, so it waits in the job.
template <typename Result, typename Action>
Result guarded_callback(const Action& action) noexcept {
  try {
    return static_cast<Result>(action());
  } catch (...) {
    cabinet_job->failure = std::current_exception();
    return static_cast<Result>(-1);
  }
}

CabinetInput* cabinet_input(INT_PTR handle) {
  return reinterpret_cast<CabinetInput*>(handle);  // NOLINT(performance-no-int-to-ptr)
}

void* DIAMONDAPI cabinet_allocate(ULONG size) {
  return HeapAlloc(GetProcessHeap(), 0, size);
}

void DIAMONDAPI cabinet_free(void* block) {
  HeapFree(GetProcessHeap(), 0, block);
}

// Whatever the name: the library's own paths are short and not Unicode.
INT_PTR DIAMONDAPI cabinet_open(char* /*name*/, int /*flags*/, int /*mode*/) {
  return guarded_callback<INT_PTR>(
      [] { return reinterpret_cast<INT_PTR>(new CabinetInput{File(cabinet_job->cabinet)}); });
}

UINT DIAMONDAPI cabinet_read(INT_PTR handle, void* buffer, UINT size) {
  return guarded_callback<UINT>([&] {
    CabinetInput& input = *cabinet_input(handle);
    const std::size_t count = input.file.read_at(input.position, {static_cast<char*>(buffer), size});
    input.position += count;
    return count;
  });
}

long DIAMONDAPI cabinet_seek(INT_PTR handle, long distance, int origin) {
  return guarded_callback<long>([&] {
    CabinetInput& input = *cabinet_input(handle);
    if (origin == SEEK_SET) input.position = 0;
    if (origin == SEEK_END) input.position = input.file.size();
    return input.position += distance;
  });
}

UINT DIAMONDAPI cabinet_write(INT_PTR /*handle*/, void* bytes, UINT size) {
  return guarded_callback<UINT>([&] {
    cabinet_job->output.value().write({static_cast<const char*>(bytes), size});
    return size;
  });
}

int DIAMONDAPI cabinet_close(INT_PTR handle) {
  if (handle != cabinet_output_handle) delete cabinet_input(handle);
  return 0;
}

INT_PTR DIAMONDAPI cabinet_notify(FDINOTIFICATIONTYPE event, PFDINOTIFICATION details) {
  return guarded_callback<INT_PTR>([&]() -> INT_PTR {
    check_interrupt();
    if (event == fdintNEXT_CABINET || cabinet_job->failure) return -1;
    if (event == fdintCLOSE_FILE_INFO) {
      cabinet_job->output.reset();
      return TRUE;
    }
    const Path path = event == fdintCOPY_FILE ? cabinet_job->place(details->psz1) : Path();
    if (path.empty()) return 0;
    create_folder(path.parent_path());
    cabinet_job->output.emplace(path, File::Mode::create);
    return cabinet_output_handle;
  });
}

}  // namespace

std::vector<Strings> read_msi_table(const Path& msi, const std::string& table, const Strings& columns) {
  const MsiLibrary& library = msi_library();
  const auto check = [&](UINT result) {
    if (result != ERROR_SUCCESS)
      throw Error::usage(fmt::format("cannot read the installer `{}`", msi), win32::error_text(result));
  };
  MsiHandle database;
  // A null mode is MSIDBOPEN_READONLY.
  check(library.open_database(Path(msi).make_preferred().c_str(), nullptr, &database.value));
  if (library.has_table(database.value, win32::widen(table).c_str()) == MSICONDITION_NONE) return {};
  MsiHandle view;
  const std::string query = fmt::format("SELECT `{}` FROM `{}`", join(columns, "`, `"), table);
  check(library.open_view(database.value, win32::widen(query).c_str(), &view.value));
  check(library.execute(view.value, 0));

  std::vector<Strings> rows;
  std::wstring buffer(4096, L'\0');  // names and keys have at most 255 characters
  while (true) {
    MsiHandle record;
    const UINT result = library.fetch(view.value, &record.value);
    if (result == ERROR_NO_MORE_ITEMS) return rows;
    check(result);
    Strings& row = rows.emplace_back();
    for (UINT column = 1; column <= columns.size(); ++column) {
      auto length = static_cast<DWORD>(buffer.size());
      check(library.get_string(record.value, column, buffer.data(), &length));
      row.push_back(win32::narrow({buffer.data(), length}));
    }
  }
}

void extract_cabinet(const Path& cabinet, const std::function<Path(const std::string& name)>& place) {
  static const auto create = SYSTEM_FUNCTION(L"cabinet.dll", FDICreate);
  static const auto copy = SYSTEM_FUNCTION(L"cabinet.dll", FDICopy);
  static const auto destroy = SYSTEM_FUNCTION(L"cabinet.dll", FDIDestroy);
  CabinetJob job{cabinet, place};
  cabinet_job = &job;
  ERF error{};
  std::string name = "cabinet";
  std::string folder;
  HFDI context = create(cabinet_allocate, cabinet_free, cabinet_open, cabinet_read, cabinet_write,
                        cabinet_close, cabinet_seek, cpuUNKNOWN, &error);
  const bool copied =
      context != nullptr && copy(context, name.data(), folder.data(), 0, cabinet_notify, nullptr, nullptr);
  if (context != nullptr) destroy(context);
  cabinet_job = nullptr;
  if (job.failure) std::rethrow_exception(job.failure);
  if (!copied)
    throw Error::usage(fmt::format("cannot read the archive `{}`", cabinet),
                       fmt::format("it is damaged (cabinet error {})", error.erfOper));
}

#undef SYSTEM_FUNCTION

}  // namespace gpuwheel
