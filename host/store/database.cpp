#include "store/database.hpp"

#include <SQLiteCpp/Backup.h>
#include <SQLiteCpp/Column.h>
#include <SQLiteCpp/Transaction.h>
#include <fcntl.h>
#include <sqlite3.h>

#include "base/error.hpp"
#include "schema.sql.hpp"

namespace skelbench {
namespace {

constexpr int kSchemaVersion = 3;
constexpr int kBusyTimeoutMilliseconds = 60'000;

/// Creates the missing tables and recreates the views. Tables and views that the user added are
/// kept.
void create_schema(SQLite::Database& connection) {
  // Write-ahead logging (WAL) is disabled: it uses shared memory, which corrupts a database on a
  // network file system, and it requires write access even for reading.
  connection.exec("PRAGMA journal_mode = DELETE");
  SQLite::Transaction transaction(connection, SQLite::TransactionBehavior::IMMEDIATE);
  SQLite::Database reference_database(":memory:", SQLite::OPEN_READWRITE);
  reference_database.exec(kSchema);
  for (SQLite::Statement views(reference_database,
                               "SELECT name FROM sqlite_schema WHERE type = 'view'");
       views.executeStep();)
    connection.exec("DROP VIEW IF EXISTS " + views.getColumn(0).getString());
  connection.exec(fmt::format("{} PRAGMA user_version = {}", kSchema, kSchemaVersion));
  transaction.commit();
}

/// Returns whether the schema version is below kSchemaVersion. Throws InputError if it is above.
bool is_schema_outdated(SQLite::Database& connection, const fs::path& file) {
  const int version = connection.execAndGet("PRAGMA user_version").getInt();
  if (version > kSchemaVersion) {
    throw InputError("{}: written by a newer skelbench (schema {}, not {}); upgrade to open it",
                     file.string(), version, kSchemaVersion);
  }
  return version < kSchemaVersion;
}

SQLite::Database open_for_writing(const ResultsDirectory& results) {
  fs::create_directories(results.root() / "runs");
  SQLite::Database connection(results.get_database_file().string(),
                              SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE,
                              kBusyTimeoutMilliseconds);
  if (is_schema_outdated(connection, results.get_database_file())) {
    // Changing the journal mode ignores the busy timeout, so a file lock serializes upgrades.
    const File upgrade_lock(results.root() / "runs" / "lock", O_RDWR | O_CREAT);
    upgrade_lock.lock();
    if (is_schema_outdated(connection, results.get_database_file())) create_schema(connection);
  }
  connection.exec("PRAGMA synchronous = NORMAL");
  return connection;
}

SQLite::Database open_snapshot(const fs::path& file) {
  SQLite::Database snapshot("", SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE);
  if (fs::exists(file)) {
    std::string uri = "file://";
    for (const unsigned char byte : fs::absolute(file).string())
      uri += byte == '/' ? "/" : fmt::format("%{:02x}", byte);
    // Schema version 2 used WAL. SQLite opens such a file read-only only with immutable=1.
    constexpr uint64_t kJournalVersionOffset = 18;
    if (File(file, O_RDONLY).read(kJournalVersionOffset, 1) == "\2") uri += "?immutable=1";
    SQLite::Database source(uri, SQLite::OPEN_READONLY | SQLite::OPEN_URI,
                            kBusyTimeoutMilliseconds);
    is_schema_outdated(source, file);
    if (SQLite::Backup(snapshot, source).executeStep() != SQLITE_DONE)
      throw SQLite::Exception("database is locked", SQLITE_BUSY);
  }
  if (is_schema_outdated(snapshot, file)) create_schema(snapshot);
  return snapshot;
}

void bind_value(SQLite::Statement& statement, int index, const Json& value) {
  if (value.is_null()) {
    statement.bind(index);
  } else if (value.is_number_integer()) {
    statement.bind(index, value.get<int64_t>());
  } else if (value.is_number()) {
    statement.bind(index, value.get<double>());
  } else {
    statement.bind(index, value.is_string() ? value.get<std::string>() : serialize_json(value));
  }
}

ResultSet fetch_all(SQLite::Statement& statement) {
  ResultSet result_set;
  const int column_count = statement.getColumnCount();
  for (int i = 0; i < column_count; ++i)
    result_set.columns.emplace_back(statement.getColumnName(i));
  while (statement.executeStep()) {
    std::vector<Json>& row = result_set.rows.emplace_back(column_count);
    for (int i = 0; i < column_count; ++i) {
      const SQLite::Column column = statement.getColumn(i);
      if (column.isInteger()) {
        row[i] = column.getInt64();
      } else if (column.isFloat()) {
        row[i] = column.getDouble();
      } else if (!column.isNull()) {
        row[i] = column.getString();
      }
    }
  }
  return result_set;
}

}  // namespace

Database::Database(const ResultsDirectory& results, Access access)
    : connection_(access == Access::kWrite ? open_for_writing(results)
                                           : open_snapshot(results.get_database_file())),
      access_(access) {}

bool is_busy(const SQLite::Exception& error) { return error.getErrorCode() == SQLITE_BUSY; }

bool is_corruption(const SQLite::Exception& error) {
  return error.getErrorCode() == SQLITE_CORRUPT || error.getErrorCode() == SQLITE_NOTADB;
}

std::string describe_database_error(const SQLite::Exception& error,
                                    const ResultsDirectory& results) {
  return fmt::format(
      "{}: {}; {}", results.get_database_file().string(), error.what(),
      is_busy(error) ? "close the program that holds the database lock, and repeat the command"
      : is_corruption(error) ? "it can be deleted, and `skelbench status` then rebuilds it"
                             : "check that the disk is writable and not full; otherwise delete the "
                               "file, and `skelbench status` rebuilds it");
}

bool Database::try_write(const std::function<void()>& write, std::chrono::milliseconds timeout) {
  connection_.setBusyTimeout(static_cast<int>(timeout.count()));
  bool is_written = true;
  try {
    write();
  } catch (const SQLite::Exception& error) {
    if (!is_busy(error)) throw;
    is_written = false;
  }
  connection_.setBusyTimeout(kBusyTimeoutMilliseconds);
  return is_written;
}

ResultSet Database::execute(const std::string& sql, const std::vector<Json>& values) {
  return fetch_all(prepare(sql, values));
}

SQLite::Statement& Database::prepare(const std::string& sql, const std::vector<Json>& values) {
  SQLite::Statement& statement = statements_.try_emplace(sql, connection_, sql).first->second;
  statement.tryReset();
  for (size_t i = 0; i < values.size(); ++i)
    bind_value(statement, static_cast<int>(i + 1), values[i]);
  return statement;
}

Json Database::fetch_value(const std::string& sql, const std::vector<Json>& values) {
  const ResultSet result_set = execute(sql, values);
  return result_set.rows.empty() ? Json() : result_set.rows[0][0];
}

ResultSet Database::execute_user_query(const std::string& sql) {
  sqlite3* handle = connection_.getHandle();
  connection_.exec("PRAGMA query_only = ON");
  sqlite3_limit(handle, SQLITE_LIMIT_ATTACHED, 0);
  int statement_count = 0;
  for (const char* remaining_sql = sql.c_str(); *remaining_sql != '\0';) {
    sqlite3_stmt* statement = nullptr;
    if (sqlite3_prepare_v2(handle, remaining_sql, -1, &statement, &remaining_sql) != SQLITE_OK) {
      if (const SQLite::Exception error(handle); is_corruption(error))
        throw SQLite::Exception(error);
      throw InputError("the query is not valid: {}", sqlite3_errmsg(handle));
    }
    statement_count += statement != nullptr ? 1 : 0;
    const bool is_read_only = sqlite3_stmt_readonly(statement) != 0;
    sqlite3_finalize(statement);
    if (!is_read_only) throw InputError("query is read-only, and this statement would write");
  }
  if (statement_count != 1)
    throw InputError("query takes one SQL statement, got {}", statement_count);
  try {
    SQLite::Statement statement(connection_, sql);
    return fetch_all(statement);
  } catch (const SQLite::Exception& error) {
    if (is_corruption(error)) throw;
    throw InputError("the query failed: {}", error.what());
  }
}

}  // namespace skelbench
