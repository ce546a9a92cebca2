#include "evaluation/inference.hpp"

#include <ATen/ATen.h>
#include <fmt/ranges.h>

#include <boost/locale/encoding_utf.hpp>
#include <set>

#include "base/progress.hpp"
#include "base/text.hpp"
#include "data/archive.hpp"
#include "data/class_names.hpp"
#include "data/clip_files.hpp"
#include "data/truncation.hpp"
#include "evaluation/features.hpp"
#include "evaluation/probes.hpp"
#include "lineage/lineage.hpp"
#include "parsers/npy.hpp"
#include "training/device.hpp"
#include "training/fingerprint.hpp"
#include "training/weights.hpp"

namespace skelbench {
namespace {

/// Returns the schema of the training data: `trained_model.schema` if set, otherwise the schema of
/// the dataset at data.path, or nullopt if data.path is empty.
std::optional<DatasetSchema> find_train_schema(const TrainedModel& trained_model) {
  if (trained_model.schema || trained_model.config.data.path.empty()) return trained_model.schema;
  return open_dataset(trained_model.config.data);
}

bool are_class_names_indices(const std::vector<std::string>& classes) {
  size_t index = 0;
  return std::ranges::all_of(classes,
                             [&](const auto& name) { return name == std::to_string(index++); });
}

/// A loaded model and the clips that it is applied to.
struct Inference {
  Inference(const TrainedModel& trained_model, const InferenceOptions& options,
            bool needs_classifier)
      : train_schema(find_train_schema(trained_model)),
        input(open_clips(options.paths, trained_model.config.data, train_schema)),
        train_dataset{train_schema.value_or(input)},
        context{trained_model.config, trained_model.plugins, train_dataset, Seed(),
                prepare_device({.device = options.device, .threads = options.threads})} {
    const DataConfig& data = context.config.data;
    const std::string& first_path = options.paths.at(0);
    if (input.clips.empty())
      throw InputError("{} holds no usable clip\n{}", first_path, fmt::join(input.notes, "\n"));
    if (const std::string difference = describe_schema_difference(train_dataset, input);
        !difference.empty())
      throw InputError("{} {}", first_path, difference);
    if (!train_schema && get_format(data.format.name).persons > 0)
      train_dataset.persons = get_format(data.format.name).persons;
    if (!trained_model.schema)
      check_input_schema(read_lineage(trained_model.weights_file, input), input);
    check_preprocessing(train_dataset, data);
    check_truncation(input, data, context.get_clip_shape().persons, options.allow_truncation);

    // The class count comes from the checkpoint, whose tensor names depend on the components, so
    // the components are first created with one placeholder class.
    std::vector<std::string> classes = std::exchange(train_dataset.classes, {""});
    const PretrainedWeights weights(trained_model.weights_file, Model(context));
    if (!trained_model.schema && !data.classes.empty()) {
      classes = data.classes;
    } else if (!trained_model.schema && needs_classifier && weights.get_class_count() > 0) {
      if (std::ssize(classes) > weights.get_class_count()) classes.clear();
      while (std::ssize(classes) < weights.get_class_count())
        classes.push_back(std::to_string(classes.size()));
    }
    has_classes = !classes.empty();
    train_dataset.classes = has_classes ? classes : std::vector<std::string>{"0"};
    if (!train_schema) train_dataset.source_classes.clear();
    // If no source class names are stored, data.classes corresponds by position to the input's
    // classes, provided that they are "0", "1", ... or that the input is data.path.
    if (train_dataset.source_classes.empty() && !data.classes.empty() &&
        (are_class_names_indices(input.classes) ||
         (train_schema && fs::canonical(first_path) == data.path)))
      train_dataset.source_classes = input.classes;
    model = std::make_unique<Model>(context);
    weights.load_into(*model, needs_classifier);
    verify_fingerprint(context, *model, trained_model.weights_file);
  }

  at::Tensor compute_features() const {
    const StageContext input_context = context.copy_with_dataset(input);
    Progress progress;
    double extracted_count = 0;
    return extract_features(
        *model, ClipLoader(input_context), input.get_all_indices(), [&](size_t count) {
          progress.show("encoding", (extracted_count += count) / input.clips.size());
        });
  }

  /// Returns the model's class index for each class of `input`, or -1 for a class that the model
  /// lacks.
  Indices match_classes() const {
    return match_model_classes(has_classes ? DatasetSchema(train_dataset) : DatasetSchema(),
                               input.classes);
  }

  std::optional<DatasetSchema> train_schema;
  Dataset input;
  /// A schema without clips, for creating the components.
  Dataset train_dataset;
  StageContext context;
  std::unique_ptr<Model> model;
  /// Whether the model's classes are known. If false, `train_dataset` has one placeholder class.
  bool has_classes = false;
};

std::string encode_npy_array(const char* type, const at::Tensor& tensor) {
  const at::Tensor values = tensor.cpu().contiguous();
  return encode_npy(type, values.sizes().vec(),
                    {static_cast<const char*>(values.const_data_ptr()), values.nbytes()});
}

std::string encode_npy_array(const std::vector<std::string>& strings) {
  size_t max_length = 1;
  for (const std::string& text : strings) max_length = std::max(max_length, text.size());
  std::u32string characters;
  for (const std::string& text : strings) {
    const size_t end = characters.size() + max_length;
    (characters += boost::locale::conv::utf_to_utf<char32_t>(text)).resize(end);
  }
  return encode_npy(fmt::format("<U{}", max_length), {std::ssize(strings)},
                    as_byte_view(std::span(characters)));
}

/// Returns `class_indices[label]` for each clip of `dataset`, or -1 for an unlabelled clip.
Indices map_labels(const Dataset& dataset, const Indices& class_indices) {
  Indices labels;
  for (const ClipInfo& clip : dataset.clips)
    labels.push_back(clip.label < 0 ? -1 : class_indices[clip.label]);
  return labels;
}

}  // namespace

Json predict_classes(const PredictRequest& request) {
  at::Tensor scores;
  std::vector<std::string> clip_names, classes;
  Indices true_labels;
  std::set<std::string> notes;
  for (const TrainedModel& model : request.models) {
    const Inference inference(model, request.options,
                              /*needs_classifier=*/model.probe_file.empty());
    const at::NoGradGuard no_grad;
    const at::Tensor features = inference.compute_features();
    const at::Tensor model_scores =
        model.probe_file.empty()
            ? inference.model->get_objective().classify(features).cpu()
            : LinearProbe::load(load_safetensors(model.probe_file)).compute_scores(features.cpu());
    scores = (scores.defined() ? scores : at::zeros_like(model_scores))
                 .add(model_scores, model.ensemble_weight);
    clip_names = get_names(inference.input.clips);
    classes = inference.train_dataset.classes;
    true_labels = map_labels(inference.input, inference.match_classes());
    notes.insert_range(inference.input.notes);
  }
  const auto [probabilities, order] =
      scores.to(at::kDouble).softmax(1).sort(/*stable=*/true, 1, /*descending=*/true);
  Json rows = Json::array();
  for (int64_t clip = 0; clip < scores.size(0); ++clip) {
    for (int64_t rank = 0; rank < std::min(scores.size(1), request.top_k); ++rank) {
      const int64_t index = order.accessor<int64_t, 2>()[clip][rank];
      rows.push_back({clip_names[clip], index, classes[index],
                      std::round(probabilities.accessor<double, 2>()[clip][rank] * 1e6) / 1e6});
    }
  }
  const at::Tensor labels = at::tensor(true_labels);
  return {{"rows", std::move(rows)},
          {"notes", notes},
          {"labelled", (labels >= 0).sum().item<int64_t>()},
          {"correct", (labels == order.select(1, 0)).sum().item<int64_t>()}};
}

Json embed_clips(const EmbedRequest& request) {
  const Inference inference(request.model, request.options, /*needs_classifier=*/false);
  const at::Tensor features = inference.compute_features();
  // The model's classes keep their indices, and the input's other classes are appended.
  std::vector<std::string> classes;
  if (inference.has_classes) classes = inference.train_dataset.classes;
  Indices class_indices = inference.match_classes();
  for (size_t label = 0; label < class_indices.size(); ++label) {
    if (class_indices[label] >= 0) continue;
    class_indices[label] = std::ssize(classes);
    classes.push_back(inference.input.classes[label]);
  }
  write_archive(request.output_file,
                {{"features.npy", encode_npy_array("<f4", features)},
                 {"labels.npy",
                  encode_npy_array("<i8", at::tensor(map_labels(inference.input, class_indices)))},
                 {"names.npy", encode_npy_array(get_names(inference.input.clips))},
                 {"classes.npy", encode_npy_array(classes)}});
  return {{"shape", features.sizes().vec()}, {"notes", inference.input.notes}};
}

}  // namespace skelbench
