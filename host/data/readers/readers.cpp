#include "data/readers/readers.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace skelbench {

std::vector<std::string> find_files_with_extension(const SourceQuery& query,
                                                   std::string_view extension) {
  std::vector<std::string> files;
  std::ranges::copy_if(query.files, std::back_inserter(files), [&](const std::string& file) {
    return has_extension(file, extension) && file.rfind('/') <= query.path.native().size();
  });
  std::ranges::sort(files);
  return files;
}

DataSource make_single_file_source(std::vector<std::string> files,
                                   std::function<void(const std::string&, Importer&)> read) {
  return {files, [files, read = std::move(read)](Importer& importer) {
            if (files.size() > 1)
              throw SettingError("data.path",
                                 "several data files match; data.path must name one of these: {}",
                                 fmt::join(files, ", "));
            with_file_context(files[0], [&] { read(files[0], importer); });
          }};
}

void set_clip_name(RawClip& clip, std::string_view name) {
  clip.name = name;
  const std::optional<NtuName> ntu = parse_ntu_name(name);
  if (!ntu) return;
  clip.name = ntu->to_string();
  clip.take = clip.name.substr(0, 4) + clip.name.substr(8);
  clip.view = std::to_string(ntu->camera);
  clip.subject = std::to_string(ntu->performer);
  clip.predefined_splits.clear();
  for (const auto& [split, field, is_training] : get_ntu_splits())
    clip.predefined_splits.push_back(std::string(split) +
                                     (is_training((*ntu).*field) ? "_train" : "_test"));
}

void fill_clip(RawClip& clip, const Array& array, std::vector<int> order, int64_t joints,
               int64_t channels) {
  const auto get_axis_size = [&](size_t from_end) {
    return from_end <= order.size() ? array.shape()[order[order.size() - from_end]] : 1;
  };
  if (array.rank() != std::ssize(order) || get_axis_size(2) != joints ||
      get_axis_size(1) != channels) {
    throw ParseError(
        0, "expected {} joints with {} channels, as in the other clips, but the shape is {}",
        joints, channels, array.format_shape());
  }
  clip.values = array.to_floats(order);
  clip.persons = clip.values.empty() ? 0 : static_cast<int>(get_axis_size(4));
  clip.frames = clip.values.empty() ? 0 : static_cast<int>(get_axis_size(3));
}

int validate_label(double label) {
  if (!(label < 1e9) || label != std::trunc(label))
    throw ParseError(0, "a label must be an integer below 1e9, got {}", label);
  return static_cast<int>(std::max(-1.0, label));
}

}  // namespace skelbench
