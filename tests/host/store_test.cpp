#include <fcntl.h>

#include "base/error.hpp"
#include "store/collector.hpp"
#include "support/workspace.hpp"

namespace skelbench {
namespace {

class Store : public Workspace {
 protected:
  Store() {
    results.write_plan(
        Json::parse(R"({"experiment": "e", "axes": [], "cells": [{"id": "c", "labels": [],
        "params": {"id": "06e12", "count": "12"}, "duplicates_kept": 0, "runs": [{"id": "r", "seed": 0, "stages": {"train": "k"}}]}]})"));
    EventLog(stage.get_event_log_file()).write_start();
    EventLog(stage.get_event_log_file()).write_metrics(1, {{"loss", 3.5}});
  }

  Json collect_and_query(const std::string& sql) {
    Collector(results, database).collect();
    return database.fetch_value(sql);
  }

  ResultsDirectory results{"results"};
  Database database{results, Database::Access::kWrite};
  StageDirectory stage = results.get_stage("k");
  std::optional<StageLease> lease = stage.try_acquire_lease();
};

TEST_F(Store, LogIsImportedIncrementallyAndPartialLineIsSkipped) {
  EXPECT_EQ(collect_and_query("SELECT status FROM runs"), "running");
  File(stage.get_event_log_file(), O_WRONLY | O_APPEND)
      .write(R"({"event":"metrics","step":2,"val)");
  EXPECT_EQ(collect_and_query("SELECT count(*) FROM metrics"), 1);
  EventLog(stage.get_event_log_file()).write_metrics(2, {{"loss", 1.5}});
  EventLog(stage.get_event_log_file()).write_end(StageStatus::kDone, "", 1);
  EXPECT_EQ(collect_and_query("SELECT sum(value) FROM metrics"), 5.0);
  EXPECT_EQ(collect_and_query("SELECT sum(value) FROM metrics"), 5.0);
  EXPECT_EQ(collect_and_query("SELECT status FROM runs"), "done");
}

TEST_F(Store, NumericLookingRunIdIsStoredAsText) {
  EXPECT_EQ(collect_and_query("SELECT value FROM params WHERE key = 'id'"), "06e12");
  EXPECT_EQ(collect_and_query("SELECT count(*) FROM params WHERE value = '12'"), 1);
}

TEST_F(Store, LeaseFromAnotherHostIsValidUntilItExpires) {
  lease.reset();
  write_file(stage.path() / "lock", "another machine");
  EXPECT_EQ(collect_and_query("SELECT status FROM runs"), "running");
  fs::last_write_time(stage.path() / "lock",
                      fs::file_time_type::clock::now() - std::chrono::minutes(3));
  EXPECT_EQ(collect_and_query("SELECT status FROM runs"), "interrupted");
}

TEST_F(Store, RunWithReleasedLeaseIsInterrupted) {
  lease.reset();
  EXPECT_EQ(collect_and_query("SELECT status FROM runs"), "interrupted");
}

TEST_F(Store, DatabaseFromNewerVersionIsRejected) {
  database.execute("PRAGMA user_version = 999");
  EXPECT_THROW(Database(results, Database::Access::kWrite), InputError);
}

}  // namespace
}  // namespace skelbench
