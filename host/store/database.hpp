#pragma once

#include <SQLiteCpp/Database.h>
#include <SQLiteCpp/Statement.h>

#include <chrono>
#include <functional>
#include <map>

#include "store/directories.hpp"

namespace skelbench {

/// Rows of number, string and null values, with column names.
struct ResultSet {
  std::vector<std::string> columns;
  std::vector<std::vector<Json>> rows;
};

/// Returns references to the first `N` values of `row`, for a structured binding.
template <size_t N>
auto unpack_row(const std::vector<Json>& row) {
  return [&]<size_t... I>(std::index_sequence<I...>) {
    return std::tie(row.at(I)...);
  }(std::make_index_sequence<N>());
}

/// A connection to results.db. Values are always bound as parameters, never interpolated into SQL.
class Database {
 public:
  /// kSnapshot opens a private temporary copy; writes to it do not reach the results directory.
  enum class Access { kSnapshot, kWrite };

  /// Opens the database of `results`; Access::kWrite creates it if it is missing. Throws InputError
  /// if its schema version is newer than this build supports.
  Database(const ResultsDirectory& results, Access access);

  /// Executes a trusted statement. Prepared statements are cached by `sql`.
  ResultSet execute(const std::string& sql, const std::vector<Json>& values = {});
  /// Binds `values` to `sql` and returns the unexecuted statement, for streaming large results. The
  /// caller must step it to completion.
  SQLite::Statement& prepare(const std::string& sql, const std::vector<Json>& values = {});
  /// Executes `sql` and returns the first column of the first row, or null if there are no rows.
  Json fetch_value(const std::string& sql, const std::vector<Json>& values = {});

  /// Executes `sql` and leaves the connection read-only. Throws InputError unless `sql` is a single
  /// read-only statement.
  ResultSet execute_user_query(const std::string& sql);

  /// Calls `write`. Returns false if another connection held the lock for longer than `timeout`.
  bool try_write(const std::function<void()>& write, std::chrono::milliseconds timeout);

  SQLite::Database& connection() { return connection_; }
  Access access() const { return access_; }

 private:
  SQLite::Database connection_;
  Access access_;
  std::map<std::string, SQLite::Statement> statements_;
};

bool is_busy(const SQLite::Exception& error);
bool is_corruption(const SQLite::Exception& error);
/// Returns a message with the database path, the cause of `error` and the remedy.
std::string describe_database_error(const SQLite::Exception& error,
                                    const ResultsDirectory& results);

}  // namespace skelbench
