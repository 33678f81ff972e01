#include "pick/offers.h"

#include "base/secrets.h"
#include "base/url.h"
#include "io/parallel.h"
#include "io/report.h"
#include "io/web.h"
#include "pick/list_file.h"
#include "pick/listing.h"
#include "platform/files.h"

namespace gpuwheel::pick {
namespace {

std::vector<IndexFile> list_links(const std::string& place) {
  if (is_web_url(place)) {
    const Page page = fetch_page(place);
    if (page.response.ok()) return parse_index_page(page.body, page.url);
    throw Error(fmt::format("the server answered {}", page.response.status));
  }
  const Path path = local_path(place);
  if (is_file(path)) return read_list_file(path.string());
  std::vector<IndexFile> files;
  for (const Path& file : list_folder(path)) files.push_back({file.filename().string(), file.string()});
  return files;
}

std::vector<IndexFile> list_place(const Question& question) {
  if (question.kind == Question::Kind::any) return list_wheels(question.place, question.project);
  if (question.kind == Question::Kind::links) return list_links(question.place);
  if (is_web_url(question.place))
    return read_index(question.place, question.project).value_or(std::vector<IndexFile>{});
  const Path page = Path(local_path(question.place)) / question.project / "index.html";
  return is_file(page) ? read_list_file(page.string()) : std::vector<IndexFile>{};
}

// A page of links and a repository's releases give one answer for all projects.
Question as_put(Question question) {
  if (question.kind == Question::Kind::links || as_github_place(question.place).starts_with("github:"))
    question.project.clear();
  return question;
}

}  // namespace

std::vector<IndexFile> Offers::answer(const Question& question) {
  const bool on_the_web = is_web_url(question.place);
  const std::string server = on_the_web ? Url::parse(question.place).origin() : question.place;
  if (const std::scoped_lock lock(mutex_); failed_.contains(server)) return {};
  try {
    const Impatience impatience(std::chrono::seconds(4), std::chrono::seconds(12));
    std::vector<IndexFile> files = list_place(question);
    // A page on the web must not point at this machine's files.
    std::erase_if(files, [&](const IndexFile& file) {
      return file.url.empty() || (on_the_web && !is_web_url(file.url));
    });
    return files;
  } catch (const Error& error) {
    // An index answers so for each project that it lacks.
    if (on_the_web && question.kind == Question::Kind::any && error.cause().ends_with("answered 404"))
      return {};
    const std::scoped_lock lock(mutex_);
    if (failed_.insert(error.id() == network_failure ? server : " " + question.place).second)
      report::note(fmt::format("{} is passed over: {}", without_secrets(question.place),
                               mask_urls(error.cause().empty() ? error.what() : error.cause())));
    return {};
  }
}

std::vector<IndexFile> Offers::ask(const std::vector<Question>& questions) {
  std::vector<Question> open;
  for (const Question& question : questions)
    if (!answers_.contains(as_put(question))) open.push_back(as_put(question));
  sort_unique(open);
  std::vector<std::vector<IndexFile>> answers(open.size());
  for_each_parallel(open.size(), 32, [&](std::size_t number) { answers[number] = answer(open[number]); });
  for (std::size_t number = 0; number < open.size(); ++number)
    answers_[open[number]] = std::move(answers[number]);
  std::vector<IndexFile> files;
  std::set<Question> taken;
  for (const Question& question : questions)
    if (taken.insert(as_put(question)).second) append(files, answers_.at(as_put(question)));
  return files;
}

}  // namespace gpuwheel::pick
