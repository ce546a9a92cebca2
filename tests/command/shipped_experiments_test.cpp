// Validates the files in experiments/ against generated data in each dataset's format.
#include <fmt/ranges.h>

#include "support/workspace.hpp"

namespace skelbench {
namespace {

class ShippedExperiments : public Workspace {
 protected:
  ShippedExperiments() {
    ::setenv("SKELBENCH_DATA", fs::absolute("data").c_str(), 1);
    for (const int subject : {1, 3}) {
      for (const int camera : {1, 2, 3}) {
        for (const int action : {1, 2, 3}) write_clips(subject, camera, action);
      }
    }
    write_file("data/pku-mmd/cross-subject.txt",
               "Training videos: \n0001-L, 0001-M, 0001-R, A01N01-L, A01N01-M, A01N01-R, \n"
               "Validataion videos: \n0003-L, A01N03-L, \n");
  }

  static std::vector<fs::path> list_experiment_files(const std::string& directory) {
    std::vector<fs::path> files;
    for (const fs::path& file :
         fs::recursive_directory_iterator(get_source_directory() / "experiments" / directory)) {
      if (file.extension() == ".yaml") files.push_back(file);
    }
    EXPECT_FALSE(files.empty());
    return files;
  }

 private:
  void write_clips(int subject, int camera, int action) {
    const auto generate_values = [&](int count) {
      std::vector<double> numbers(count);
      for (double& number : numbers) number = std::sin(++value_counter_);
      return numbers;
    };
    Json joints;
    for (int joint = 0; joint < 20; ++joint) joints.push_back(generate_values(3));
    write_file(fmt::format("data/nw-ucla/a0{}_s0{}_e00_v0{}.json", action, subject, camera),
               Json{{"label", action}, {"skeletons", {joints, joints}}}.dump());

    for (const int setup : {1, 18}) {
      std::string text = "1\n1\n7 0 1 1 1 1 0 0 0 2\n25\n";
      for (int joint = 0; joint < 25; ++joint)
        text += fmt::format("{} 0 0 0 0 0 0 0 0 2\n", fmt::join(generate_values(3), " "));
      write_file(fmt::format("data/ntu/S{:03}C00{}P00{}R001A00{}.skeleton", setup, camera, subject,
                             action),
                 text);
    }

    for (const char* name_prefix : {"000", "A01N0"}) {
      const std::string name = fmt::format("{}{}-{}.txt", name_prefix, subject, "LMR"[camera - 1]);
      std::string frames;
      for (int frame = 0; frame < 4; ++frame)
        frames += fmt::format("{}\n", fmt::join(generate_values(150), " "));
      write_file("data/pku-mmd/skeletons/" + name, frames);
      write_file("data/pku-mmd/labels/" + name, "1,1,2,1\n2,3,4,1\n");
    }
  }

  int value_counter_ = 0;
};

TEST_F(ShippedExperiments, EveryExperimentValidates) {
  for (const fs::path& file : list_experiment_files("")) {
    Strings arguments{"run", file, "--dry-run", "--set", "name=shipped"};
    if (file.parent_path().filename() == "models")
      arguments.insert(arguments.end(), {"--set", "data.path=data/ntu"});
    EXPECT_THAT(expect_success(arguments), HasSubstr("run: new")) << file;
  }
}

TEST_F(ShippedExperiments, NtuPresetValidatesForEveryPaperExperiment) {
  for (const char* paper : {"crl", "sap"}) {
    for (const fs::path& file : list_experiment_files(paper)) {
      EXPECT_THAT(expect_success({"run", file, "--dry-run", "--set", "name=shipped", "--set",
                                  "preset=ntu60_xsub"}),
                  HasSubstr("run: new"))
          << file;
    }
  }
}

TEST_F(ShippedExperiments, OnlyNwUclaPresetIsScaledDown) {
  const auto query_preset_settings = [](const char* file, const std::string& presets) {
    expect_success({"run", get_source_directory() / "experiments" / file, "--set", "name=e",
                    "--set", "evaluate=[]", "--set", "train.epochs=0", "--set",
                    "matrix={preset: [" + presets + "]}"});
    return query_column(
        "SELECT group_concat(value, ' ' ORDER BY key) FROM runs JOIN params USING (run) JOIN "
        "labels USING "
        "(run) WHERE current AND key IN ('data.frames', 'model.encoder.width', "
        "'model.view_selector.fusion') "
        "GROUP BY label ORDER BY label");
  };
  EXPECT_EQ(query_preset_settings("crl/table3_losses.yaml", "nw_ucla, ntu60_xview, pku1, pku2"),
            Json({"100 64", "40 32", "100 64", "100 64"}));
  EXPECT_EQ(query_preset_settings("sap/views.yaml", "nw_ucla, ntu120_xset"),
            Json({"300 96 stack", "20 24 attention"}));
}

}  // namespace
}  // namespace skelbench
