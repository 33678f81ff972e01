#include "compile/staged_compile.h"

#include <algorithm>
#include <condition_variable>
#include <map>
#include <mutex>
#include <set>

#include "compile/dependencies.h"
#include "compile/objects.h"
#include "compile/stage_worker.h"
#include "io/digest.h"
#include "io/parallel.h"
#include "io/staged.h"
#include "io/text_file.h"
#include "platform/memory.h"
#include "slim/instances.h"
#include "slim/seldom_run.h"

namespace gpuwheel::compile {
namespace {

constexpr const char* list_label = "the list of kernels";

// Ends the other stages after one has failed.
struct Abandoned : std::exception {};

// The object holds a function whose body was left out.
struct BodyNeeded : std::exception {};

class StageRunner {
 public:
  StageRunner(const Task& task, const StagedRequest& request)
      : task_(&task),
        request_(&request),
        plan_(plan_stages(task.invocation, request.folder)),
        slim_(task.invocation, request.own_folders, request.cutting),
        records_(plan_.stages.size()) {
    append(plan_.stages.back().argv, request.host_options);
  }

  StagedRun run() {
    CompilerRun& run = result_.run;
    run.paths.emplace(task_->invocation.folders);
    run.execution.began = wall_clock();
    if (request_->find_earlier_passes)
      ignoring_disk_errors([&] { earlier_ = request_->find_earlier_passes(); });
    for_each_parallel(records_.size(), records_.size(), [&](std::size_t number) { run_or_abandon(number); });
    if (failure_) std::rethrow_exception(failure_);
    gather();
    return std::move(result_);
  }

 private:
  struct Record {
    Captured output;
    bool was_reused = false;
    StageCost cost;
    // Of a preprocessor.
    Strings files;
    FileMeaning meaning;   // of the text that was compiled in the end
    std::string launches;  // slim::Cut::launches
    // Of a device compiler that listed the instances.
    std::optional<StageWorker::Outcome> list;
    bool is_past_list = false;
    bool has_tried_in_vain = false;  // to compile the kernels alone
  };

  void run_or_abandon(std::size_t number) {
    try {
      const Stage& stage = plan_.stages[number];
      std::vector<FileMeaning> inputs;
      inputs.reserve(stage.inputs.size());
      for (const std::string& file : stage.inputs) inputs.push_back(wait_for_file(file));
      for (const std::string& file : stage.outputs)
        if (stage.kind != Stage::Kind::host) create_folder(Path(file).parent_path());
      StageWorker worker(*task_, *request_, plan_.variables, request_->folder / fmt::format("tmp{}", number),
                         [this] { wait_until([] { return true; }); });
      if (stage.kind != Stage::Kind::preprocess)
        compile(number, inputs, worker);
      else if (!reuse_pass(number, worker))
        preprocess(number, worker);
      records_[number].cost = worker.cost();
    } catch (...) {
      announce([&] { failure_ = failure_ ? failure_ : std::current_exception(); });
    }
  }

  // Throws Abandoned once any stage has failed.
  void wait_until(const std::function<bool()>& is_ready) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return failure_ || is_ready(); });
    if (failure_) throw Abandoned();
  }

  void announce(const std::function<void()>& change) {
    const std::scoped_lock lock(mutex_);
    change();
    changed_.notify_all();
  }

  FileMeaning wait_for_file(const std::string& file) {
    FileMeaning meaning;
    wait_until([&] {
      if (meanings_.contains(file)) meaning = meanings_[file];
      return meanings_.contains(file);
    });
    return meaning;
  }

  std::size_t first_stage(const std::function<bool(const Stage&)>& fits) const {
    return static_cast<std::size_t>(std::ranges::find_if(plan_.stages, fits) - plan_.stages.begin());
  }

  // Of a stage that reads a preprocessed text.
  std::size_t preprocessor_of(const Stage& reader) const {
    return first_stage([&](const Stage& stage) { return includes(stage.outputs, reader.inputs.front()); });
  }

  void preprocess(std::size_t number, StageWorker& worker) {
    const Stage& stage = plan_.stages[number];
    Record& record = records_[number];
    record.output = worker.execute(stage);
    SlimText slim = slim_.run(std::exchange(record.output.out, {}),
                              stage.is_for_device ? slim::Target::device : slim::Target::any_compiler);
    if (!slim.reads_torch_or_python && task_->invocation.family != Family::nvcc) throw RunWhole("");
    write_file(stage.outputs.front(), std::exchange(slim.text, {}));
    // Dozens of launchers may wait for their next stage, and the budget does not count them.
    release_free_memory();
    record.files = std::move(slim.files);
    record.launches = slim.launches;
    record.meaning = {slim.digest, slim.loose_digest, slim.places};
    announce([&] {
      meanings_[stage.outputs.front()] = {slim.digest, stage.is_for_device ? slim.loose_digest : "",
                                          slim.places};
    });
  }

  // Returns whether an earlier compile has made a pass for the device needless; see passes.h.
  bool reuse_pass(std::size_t number, const StageWorker& worker) {
    const Stage& stage = plan_.stages[number];
    if (!earlier_ || !stage.is_for_device) return false;
    const std::size_t host = first_stage(
        [](const Stage& other) { return other.kind == Stage::Kind::preprocess && !other.is_for_device; });
    const std::size_t reader =
        first_stage([&](const Stage& other) { return other.inputs == Strings{stage.outputs.front()}; });
    if (std::max(host, reader) == plan_.stages.size()) return false;
    const auto own = earlier_->passes.find(name_of_pass(stage.argv));
    const auto hosts = earlier_->passes.find(name_of_pass(plan_.stages[host].argv));
    if (own == earlier_->passes.end() || hosts == earlier_->passes.end()) return false;
    wait_for_file(plan_.stages[host].outputs.front());
    if (records_[host].meaning.loose_digest != hosts->second.loose_digest ||
        !worker.is_cached(plan_.stages[reader], {own->second}))
      return false;
    records_[number].was_reused = true;
    records_[number].meaning = own->second;
    announce([&] { meanings_[stage.outputs.front()] = own->second; });
    return true;
  }

  // Of the architectures whose host code is equal, the first lists the instances for all.
  std::optional<slim::Instances> list_instances(std::size_t number, StageWorker& worker) {
    const std::size_t source = preprocessor_of(plan_.stages[number]);
    const std::size_t lister = first_stage([&](const Stage& stage) {
      if (stage.kind != Stage::Kind::device) return false;
      wait_for_file(stage.inputs.front());
      return records_[preprocessor_of(stage)].launches == records_[source].launches;
    });
    Record& record = records_[lister];
    if (lister == number) {
      Stage stage = plan_.stages[number];
      stage.kind = Stage::Kind::list;
      stage.label = list_label;
      stage.key_words.push_back(stage.label);
      record.list = try_other_cut(stage, "", slim::Target::instance_list, worker).first;
      announce([&] { record.is_past_list = true; });
    }
    wait_until([&] { return record.is_past_list; });
    return record.list ? slim::instances_in(stub_of(plan_.stages[lister], *record.list)) : std::nullopt;
  }

  static std::string_view stub_of(const Stage& stage, const StageWorker::Outcome& outcome) {
    for (std::size_t i = 0; i < stage.outputs.size(); ++i)
      if (stage.outputs[i].ends_with(".stub.c")) return outcome.result.contents[i];
    return {};
  }

  // Runs a device stage on a further cut of its text, which has `ending` added. The text's file stays as it
  // was. No outcome when the stage fails, since the text as it was may still compile.
  std::pair<std::optional<StageWorker::Outcome>, FileMeaning> try_other_cut(const Stage& stage,
                                                                            const std::string& ending,
                                                                            slim::Target target,
                                                                            StageWorker& worker) {
    const Path file = stage.inputs.front();
    const Path aside = file.string() + ".aside";
    std::pair<std::optional<StageWorker::Outcome>, FileMeaning> result;
    std::filesystem::rename(file, aside);
    try {
      SlimText slim =
          worker.cut(slim_, plan_.stages[preprocessor_of(stage)], read_file(aside, gib) + ending, target);
      write_file(file, std::exchange(slim.text, {}));
      result.second = {slim.digest, slim.loose_digest, slim.places};
      result.first = worker.run_or_reuse(stage, {result.second});
    } catch (const RunWhole&) {  // NOLINT(bugprone-empty-catch): the caller goes on without an outcome
    }
    std::filesystem::rename(aside, file);
    return result;
  }

  // Nothing when the device compiler must read the host code after all.
  std::optional<StageWorker::Outcome> compile_kernels_alone(std::size_t number, StageWorker& worker) {
    const Stage& stage = plan_.stages[number];
    if (stage.kind != Stage::Kind::device) return std::nullopt;
    Record& source = records_[preprocessor_of(stage)];
    if (source.launches.empty()) return std::nullopt;
    const bool has_list = source.launches != slim::no_launches;
    const auto listed = has_list ? list_instances(number, worker) : slim::no_instances();
    if (!listed) return std::nullopt;
    auto [outcome, meaning] = try_other_cut(stage, listed->function, slim::Target::kernels, worker);
    const auto made = outcome ? slim::instances_in(stub_of(stage, *outcome)) : std::nullopt;
    // The kernels' bodies may add instances of device variables to the list.
    records_[number].has_tried_in_vain =
        !outcome || (has_list && (!made || !std::ranges::includes(made->symbols, listed->symbols)));
    if (records_[number].has_tried_in_vain) return std::nullopt;
    source.meaning = std::move(meaning);
    return std::move(outcome);
  }

  void compile(std::size_t number, const std::vector<FileMeaning>& inputs, StageWorker& worker) {
    const Stage& stage = plan_.stages[number];
    std::string places = inputs.empty() ? "" : inputs.front().places;
    std::optional<StageWorker::Outcome> outcome = compile_kernels_alone(number, worker);
    if (outcome)
      places = records_[preprocessor_of(stage)].meaning.places;
    else
      outcome = worker.run_or_reuse(stage, inputs);
    const StageResult& result = outcome->result;
    Record& record = records_[number];
    record.was_reused = outcome->was_reused;
    // Also a result with the mark is stored, so that the next compile learns of the wrong guess at once.
    if (request_->cutting == Cutting::bodies_too && stage.kind == Stage::Kind::host &&
        contains(result.contents.front(), slim::body_mark))
      throw BodyNeeded();
    // A warning whose line has moved would mislead.
    if (result.places == places)
      record.output = {0, respell_folders(result.out, result.folders, request_->folders),
                       respell_folders(result.err, result.folders, request_->folders)};
    for (std::size_t i = 0; i < stage.outputs.size(); ++i) {
      const FileMeaning meaning{meaning_of(stage, outcome->key, result.contents[i]), "", places};
      announce([&] { meanings_[stage.outputs[i]] = meaning; });
    }
  }

  // Generated C++ names its headers, the source's lines and the stages' folder, none of which changes the
  // code.
  std::string meaning_of(const Stage& stage, const std::string& key, std::string_view content) const {
    if (stage.kind == Stage::Kind::split) return key;
    if (task_->invocation.embeds_paths || contains(content, std::string_view("\0", 1)))
      return sha256_hex(content);
    std::string code;
    for (const std::string& line : split_lines(content))
      if (!matches_any(line, "#?1* #?2* #?3* #?4* #?5* #?6* #?7* #?8* #?9* #line?*"))
        code.append(line) += '\n';
    return sha256_hex(code);
  }

  void gather() {
    const Invocation& invocation = task_->invocation;
    CompilerRun& run = result_.run;
    Captured& output = run.execution.output;
    std::set<std::string> listed;
    for (std::size_t number = 0; number < records_.size(); ++number) {
      const Stage& stage = plan_.stages[number];
      Record& record = records_[number];
      if (stage.kind == Stage::Kind::preprocess) gather_pass(stage, record);
      if (record.list)
        (record.list->was_reused ? result_.stages_reused : result_.stages_run).emplace_back(list_label);
      if (record.has_tried_in_vain && !record.was_reused)
        result_.stages_run.emplace_back("a try with the kernels alone");
      if (record.was_reused)
        result_.stages_reused.push_back(stage.label);
      else if (stage.kind != Stage::Kind::pack && stage.kind != Stage::Kind::preprocess)
        result_.stages_run.push_back(stage.label);
      add_cost(record.cost);
      output.out += record.output.out;
      output.err += record.output.err;
      for (const std::string& file : record.files)
        if (listed.insert(file).second) run.files.push_back(file);
    }
    if (!request_->find_earlier_passes || may_tell_passes_apart(run.files)) run.passes.clear();
    run.messages = output.out;
    if (invocation.shows_includes && !run.files.empty())
      output.out += format_include_notes(run.note_prefix, {run.files.begin() + 1, run.files.end()});
    if (!invocation.depfile.path.empty())
      write_file(invocation.depfile.path, format_depfile(invocation.depfile, run.files));
  }

  void gather_pass(const Stage& stage, Record& record) {
    CompilerRun& run = result_.run;
    run.passes[name_of_pass(stage.argv)] = record.meaning;
    if (task_->invocation.family == Family::msvc) take_include_notes(record);
    if (!record.was_reused) {
      run.texts.emplace_back(stage.outputs.front());
    } else if (earlier_ && !std::exchange(run.embedded_earlier, earlier_->embedded)) {
      for (const Input& input : earlier_->inputs)
        if (input.kind == Input::Kind::header) record.files.push_back(input.path(request_->folders));
    }
  }

  void add_cost(const StageCost& cost) {
    engine::Execution& all = result_.run.execution;
    all.time += cost.time;
    all.restarts += cost.restarts;
    all.usage.peak = std::max(all.usage.peak, cost.peak);
    if (cost.budget == 0) return;
    result_.problem = cost.problem;
    result_.budget = cost.budget;
  }

  bool may_tell_passes_apart(const Strings& files) const {
    const auto in_value = [](const std::string& macro) {
      return names_python_or_all_architectures(macro.substr(std::min(macro.find('='), macro.size())));
    };
    const auto in_file = [&](const std::string& file) {
      return slim_.origin_of(file) == slim::Origin::project &&
             names_python_or_all_architectures(read_file(file, gib));
    };
    return std::ranges::any_of(task_->invocation.definitions, in_value) ||
           std::ranges::any_of(files, in_file);
  }

  // Under /E, cl prints its notes and the source's name with its errors.
  void take_include_notes(Record& record) {
    IncludeNotes notes = parse_include_notes(record.output.err);
    result_.run.note_prefix = notes.prefix;
    record.files = std::move(notes.files);
    record.files.insert(record.files.begin(), task_->invocation.source);
    std::string_view rest = notes.rest;
    if (consume(rest, Path(task_->invocation.source).filename().string())) rest = trim(rest);
    record.output.err = rest.empty() ? "" : std::string(trim(rest)) + "\n";
  }

  const Task* task_;
  const StagedRequest* request_;
  StagePlan plan_;
  SlimPass slim_;
  std::optional<Entry> earlier_;
  // Each is written by its stage's thread, and read by others once that thread has announced its result.
  std::vector<Record> records_;

  std::mutex mutex_;  // guards the members below
  std::condition_variable changed_;
  std::map<std::string, FileMeaning> meanings_;
  std::exception_ptr failure_;
  StagedRun result_;
};

}  // namespace

StagedRun run_stages(const Task& task, const StagedRequest& request) {
  create_folder(request.folder);
  try {
    return StageRunner(task, request).run();
  } catch (const BodyNeeded&) {
    StagedRequest with_bodies = request;
    with_bodies.cutting = Cutting::declarations;
    StagedRun run = StageRunner(task, with_bodies).run();
    run.stages_run.insert(run.stages_run.begin(), "a try without the bodies of torch's interpreter");
    return run;
  }
}

}  // namespace gpuwheel::compile
