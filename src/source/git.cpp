#include "source/git.h"

#include "base/error.h"
#include "base/url.h"
#include "io/digest.h"
#include "io/lock.h"
#include "io/report.h"
#include "io/staged.h"
#include "platform/process.h"
#include "source/sdist.h"

namespace gpuwheel::source {
namespace {

Command git_command(const Path& folder, const Strings& arguments) {
  Command command{{"git", "-c", "core.longpaths=true", "-c", "advice.detachedHead=false"},
                  folder,
                  Variables::inherited()};
  if (!find_program("git", *command.variables))
    throw Error("cannot find git", "", "install it: `winget install Git.Git`, or `apt install git`");
  append(command.argv, arguments);
  // A hook that runs gpuwheel sets these variables for the user's repository.
  for (const char* name : {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"}) command.variables->unset(name);
  command.variables->set("GIT_TERMINAL_PROMPT", "0");
  command.variables->set("GIT_OPTIONAL_LOCKS", "0");
  return command;
}

// A killed git leaves lock files, and then refuses to move their refs. The caller's lock keeps other gits
// out.
void remove_git_locks(const Path& folder) {
  for (const Path& path : list_folder(folder))
    if (path.extension() == ".lock")
      remove_tree(path);
    else
      remove_git_locks(path);
}

void update_mirror(const Path& mirror, const std::string& url) {
  if (is_folder(mirror)) {
    remove_git_locks(mirror);
    git(mirror, {"fetch", "--quiet", "--force", "--prune", "--", url, "refs/heads/*:refs/heads/*",
                 "refs/tags/*:refs/tags/*"});
    return;
  }
  const TemporaryFolder staged(mirror.parent_path());
  const Path clone = staged.path() / "git";
  git({}, {"clone", "--quiet", "--bare", "--", url, clone.string()});
  git(clone, {"remote", "remove", "origin"});  // its address may hold a password
  replace_file(clone, mirror);
}

// The commit that `ref` names now. Only a commit or a tag is found without the network: a branch may have
// moved.
std::string fetch_commit(const Path& mirror, const GitLocation& location) {
  const std::string address = without_secrets(location.url);
  const std::string ref = location.ref.empty() ? "HEAD" : location.ref;
  const auto resolve = [&](const std::string& name) {
    return is_folder(mirror)
               ? ask_git(mirror, {"rev-parse", "--verify", "--end-of-options", name + "^{commit}"})
               : std::nullopt;
  };
  const std::optional<std::string> known = resolve(ref);
  if (known && known->starts_with(ref) && !resolve("refs/heads/" + ref)) return *known;
  report::step("Fetching " + address);
  try {
    update_mirror(mirror, location.url);
  } catch (const Error& error) {
    const std::string cause = replace_all(error.cause(), location.url, address);
    if (!known) throw Error("cannot fetch " + address, cause, error.hint());
    if (!resolve("refs/tags/" + ref))
      throw Error("cannot fetch " + address, cause,
                  fmt::format("to build the commit of an earlier run, name it: @{}", *known));
    report::note(fmt::format("cannot fetch {}; the tag `{}` is known as {:.10}", address, ref, *known));
  }
  // The mirror's HEAD names the branch that was the default when the mirror was made.
  if (const std::optional<std::string> commit = ref == "HEAD" ? std::nullopt : resolve(ref)) return *commit;
  // Such as refs/pull/12/head, which no branch holds.
  if (!ask_git(mirror, {"fetch", "--quiet", "--", location.url, ref}))
    throw Error::usage(fmt::format("{} has no branch, tag or commit `{}`", address, ref));
  return git(mirror, {"rev-parse", "FETCH_HEAD^{commit}"});
}

}  // namespace

std::optional<GitLocation> parse_git_location(std::string_view text) {
  // `name @ git+https://...`, as requirement files have it.
  if (const std::size_t at = text.find("git+");
      at != std::string_view::npos && trim(text.substr(0, at)).ends_with('@'))
    text.remove_prefix(at);
  const bool marked = consume(text, "git+");
  GitLocation location;
  const std::size_t hash = std::min(text.find('#'), text.size());
  for (const std::string& field : split(text.substr(hash), "#&"))
    if (std::string_view value = field; consume(value, "subdirectory="))
      location.subdirectory = percent_decode(value);
  text = text.substr(0, hash);

  const std::size_t scheme = text.find("://");
  const std::size_t path = scheme != std::string_view::npos ? text.find('/', scheme + 3) : text.find(':');
  const bool remote =
      path != std::string_view::npos && (scheme != std::string_view::npos || text.find('@') < path);
  if (!marked && (!remote || looks_like_archive(Url::parse(text).path))) return std::nullopt;
  const std::size_t at = text.find('@', remote ? path : 0);
  location.url = text.substr(0, at);
  if (at != std::string_view::npos) location.ref = text.substr(at + 1);
  location.subdirectory = location.subdirectory.lexically_normal();
  if (location.subdirectory.has_root_path() || location.subdirectory.string().starts_with(".."))
    throw Error::usage(
        fmt::format("the subdirectory `{}` lies outside the repository", location.subdirectory));
  return location;
}

Path check_out(const GitLocation& location) {
  const std::string address = without_secrets(location.url);
  const Path home = gpuwheel_home() / "sources" / "git" / sha256_hex(address).substr(0, 8);
  const FileLock lock(home / "lock", address);
  const std::string commit = fetch_commit(home / "mirror", location);
  Path checkout = home / commit.substr(0, 10);
  if (!is_folder(checkout)) {
    const TemporaryFolder staged(home);
    const Path tree = staged.path() / "tree";
    git(home, {"clone", "--quiet", "--shared", "--no-checkout", "mirror", tree.string()});
    git(tree, {"checkout", "--quiet", "--detach", commit});
    // Submodules may be named relative to the origin.
    const bool keeps_user = !is_web_url(location.url);
    git(tree, {"remote", "set-url", "--", "origin", keeps_user ? location.url : address});
    if (is_file(tree / ".gitmodules")) {
      report::step("Fetching submodules");
      git(tree, {"submodule", "update", "--quiet", "--init", "--recursive", "--jobs", "4"});
    }
    replace_file(tree, checkout);
  }
  if (location.subdirectory.empty()) return checkout;
  if (!is_folder(checkout / location.subdirectory))
    throw Error::usage(
        fmt::format("{} has no folder `{}` at {:.10}", address, location.subdirectory, commit));
  return checkout / location.subdirectory;
}

std::string git(const Path& folder, const Strings& arguments) {
  const Captured result = capture(git_command(folder, arguments), std::chrono::hours(6));
  if (result.status != 0)
    throw Error(fmt::format("`git {}` failed", arguments.front()), std::string(trim(result.err)));
  return result.out.substr(0, result.out.find_last_not_of("\r\n") + 1);
}

std::optional<std::string> ask_git(const Path& folder, const Strings& arguments) {
  try {
    return git(folder, arguments);
  } catch (const Error&) {
    return std::nullopt;
  }
}

void share_repository(const Path& original, const Path& copy) {
  create_folder(copy);
  // No template, so that none of the user's hooks runs in the copy.
  git(copy, {"clone", "--quiet", "--shared", "--no-checkout", "--template=", "--", original.string(), "."});
  for (const char* name : {"index", "info/exclude"})
    if (const Path file = original / git(original, {"rev-parse", "--git-path", name}); is_file(file))
      copy_whole_file(file, copy / ".git" / name);
  // These settings decide whether git sees the copied files as changed.
  for (const char* key : {"core.autocrlf", "core.filemode"})
    if (const auto value = ask_git(original, {"config", key})) git(copy, {"config", key, *value});
}

void apply_patch(const Path& patch, std::string text, const Path& folder) {
  const TemporaryFolder scratch;
  const Path clean = scratch.path() / "patch";
  if (!text.ends_with('\n')) text += '\n';
  write_file(clean, text);
  std::string cause;
  for (const char* strip : {"-p1", "-p0"}) {
    // Ignoring white space lets a patch fit a checkout with CRLF line ends.
    Command command =
        git_command(folder, {"apply", strip, "--ignore-whitespace", "--whitespace=nowarn", clean.string()});
    // Inside a repository, git would skip without a word all that lies outside this folder.
    command.variables->set("GIT_DIR", (scratch.path() / "none").string());
    const Captured result = capture(command);
    if (result.status == 0) return;
    if (cause.empty()) cause = trim(result.err);
  }
  throw Error(fmt::format("the patch `{}` does not apply", patch), cause,
              "make it again with `git diff --relative` in the project's folder, from the version that is "
              "being built");
}

}  // namespace gpuwheel::source
