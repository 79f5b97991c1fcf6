#include "host/io/files/many_files.hpp"

#include <arrow/builder.h>

#include <numeric>
#include <set>

#include "host/column/convert.hpp"
#include "host/column/gather.hpp"
#include "host/column/metadata.hpp"
#include "host/column/text.hpp"
#include "host/column/type_family.hpp"
#include "host/io/text/text_types.hpp"

namespace tenon::detail {
namespace {

/// Null if there is none. A value that then would change fails as it is read.
TypePtr type_for_both(const TypePtr& a, const TypePtr& b) {
  if (a->Equals(b)) return a;
  if (TypePtr exact = type_holding_both(a, b)) return exact;
  if (are_of_families(a, b, Family::integer, Family::floating)) return arrow::float64();
  if (are_of_families(a, b, Family::date, Family::local_timestamp))
    return family_of(a) == Family::date ? b : a;
  if (!are_of_families(a, b, Family::nested, Family::nested)) return nullptr;
  const auto merged =
      arrow::field("", a)->MergeWith(arrow::field("", b), arrow::Field::MergeOptions::Permissive());
  return merged.ok() ? (*merged)->type() : nullptr;
}

class ManyFiles final : public FileReader {
 public:
  ManyFiles(std::vector<Part> parts, const ReadOptions& options) : parts_(std::move(parts)) {
    find_columns();
    if (has_two_time_units()) read_in_microseconds(options.notice);
    for (Column& column : columns_) {
      if (!column.folder_values) settle_type(column);
    }
    for (Column& column : columns_) {
      if (!column.folder_values) continue;
      column.folder_type = type_of_folders(column, options);
      column.type = column.folder_type.type;
      if (std::ranges::count(column.places, -1) < std::ssize(parts_)) settle_type(column);
    }
  }

  SchemaPtr schema() const override {
    ColumnList all(columns_.size());
    std::iota(all.begin(), all.end(), 0);
    return schema_of(all);
  }

  std::int64_t rows() const override {
    std::int64_t rows = 0;
    for (const Part& part : parts_) rows += part.reader->rows();
    return rows;
  }

  std::int64_t bytes(int column) const override {
    std::int64_t bytes = 0;
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      const int place = columns_[column].places[i];
      bytes += place < 0 ? 8 * parts_[i].reader->rows() : parts_[i].reader->bytes(place);
    }
    return bytes;
  }

  Message ambiguity(int column) const override {
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      const int place = columns_[column].places[i];
      if (Message ambiguity = place < 0 ? Message() : parts_[i].reader->ambiguity(place);
          !ambiguity.empty())
        return ambiguity;
    }
    return {};
  }

  std::vector<Split> splits(const ScanRequest& request) const override {
    std::vector<Split> all;
    const SchemaPtr kept = schema_of(request.columns);
    bool placed = true;
    std::int64_t rows_before = 0;
    for (std::size_t i = 0; i < parts_.size(); rows_before += parts_[i++].reader->rows()) {
      ScanRequest own = request;
      own.columns.clear();
      for (const int column : request.columns) {
        if (columns_[column].places[i] >= 0) own.columns.push_back(columns_[column].places[i]);
      }
      if (own.columns.empty()) own.columns = {0};  // for the rows' number
      std::ranges::sort(own.columns);
      own.wanted = in_terms_of(i, request.wanted);
      own.renumber_filters([&](int column) { return columns_[column].places[i]; });
      for (Split& split : parts_[i].reader->splits(own)) {
        placed &= split.first_row.has_value();
        const auto next = [=, this, inner = std::move(split.next), wanted = request.columns,
                           read = own.columns] {
          return with_error_context(parts_[i].found.name, [&]() -> BatchPtr {
            const BatchPtr batch = inner();
            return batch ? arrow::RecordBatch::Make(kept, batch->num_rows(),
                                                    conformed(*batch, i, read, wanted))
                         : nullptr;
          });
        };
        all.push_back({next, rows_before + split.first_row.value_or(0)});
      }
    }
    for (Split& split : all) split.first_row = placed ? split.first_row : std::nullopt;
    return all;
  }

  std::unique_ptr<FileReader> with_type(int index, const TypePtr& type) const override {
    auto copy = std::make_unique<ManyFiles>(*this);
    Column& column = copy->columns_[index];
    column.type = type;
    if (column.folder_values) {
      if (!column.folder_type.guessed ||
          !(is_text(type->id()) || column.folder_type.fits(column.folder_values, type)))
        return nullptr;
      column.folder_type.type = type;
    }
    if (!copy->retype_parts(column, type)) return nullptr;
    return copy;
  }

  std::unique_ptr<FileReader> with_indices(int index) const override {
    auto copy = std::make_unique<ManyFiles>(*this);
    Column& column = copy->columns_[index];
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      if (!has_own_type(i, column)) return nullptr;
      copy->parts_[i].reader = parts_[i].reader->with_indices(column.places[i]);
      if (!copy->parts_[i].reader) return nullptr;
    }
    column.type = arrow::dictionary(arrow::int32(), column.type);
    return copy;
  }

  bool applies_filters(int index) const override {
    const Column& column = columns_[index];
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      if (!has_own_type(i, column) || !parts_[i].reader->applies_filters(column.places[i]))
        return false;
    }
    return true;
  }

  std::optional<ValueRange> bounds(int index) const override {
    std::optional<ValueRange> all;
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      if (!has_own_type(i, columns_[index])) return {};
      if (const auto own = parts_[i].reader->bounds(columns_[index].places[i]))
        all = own->united(all);
    }
    return all;
  }

  bool suits_gpu() const override {
    return std::ranges::all_of(parts_, [](const Part& part) { return part.reader->suits_gpu(); });
  }

  std::string why_on_host(int index) const override {
    const Column& column = columns_[index];
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      if (column.places[i] < 0)
        return column.folder_values ? "folders' names give it" : "some files lack it";
      if (!has_own_type(i, column)) return "its type differs between files";
      if (std::string why = parts_[i].reader->why_on_host(column.places[i]); !why.empty())
        return why;
    }
    return "";
  }

 private:
  struct Column {
    std::string name;
    std::vector<int> places;  // in each part, or -1
    TypePtr type = arrow::null();
    ArrayPtr folder_values = nullptr;  // each part's, if it is a partition
    TextColumnType folder_type = {};
    std::shared_ptr<const arrow::KeyValueMetadata> metadata = nullptr;
  };

  /// Different names stay different values.
  static TextColumnType type_of_folders(const Column& column, const ReadOptions& options) {
    const arrow::StringArray names(column.folder_values->data());
    TypeGuess guess(options, false);
    guess.observe(names);
    TextColumnType type = TypeGuess::settle({guess}, {column.name}, options)[0];
    if (!type.guessed) return type;
    const Text values = to_text(type.parse(column.folder_values));
    std::map<std::optional<std::string_view>, std::optional<std::string_view>> spellings;
    for (std::int64_t i = 0; i < names.length(); ++i) {
      if (spellings.emplace((*values)[i], names[i]).first->second != names[i])
        return {arrow::utf8()};
    }
    return type;
  }

  /// As when only some files' INT96 columns have far years.
  bool has_two_time_units() const {
    std::set<std::pair<std::string, arrow::TimeUnit::type>> seen;
    const auto add = [&](const auto& self, const std::string& name,
                         const arrow::DataType& type) -> void {
      if (type.id() == arrow::Type::TIMESTAMP)
        seen.emplace(name, static_cast<const arrow::TimestampType&>(type).unit());
      for (const auto& field : type.fields())
        self(self, name + '.' + field->name(), *field->type());
    };
    for (const SchemaPtr& schema : schemas_) {
      for (const auto& field : schema->fields())
        add(add, loose_name(field->name()), *field->type());
    }
    return std::ranges::any_of(seen, [&](const auto& one) {
      return one.second == arrow::TimeUnit::NANO &&
             seen.contains({one.first, arrow::TimeUnit::MICRO});
    });
  }

  void read_in_microseconds(const Notice& notice) {
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      const auto named = [&](const std::string& note) {
        notice(parts_[i].found.name + ": " + note);
      };
      if (ReaderPtr coarser = parts_[i].reader->in_microseconds(named)) {
        schemas_[i] = coarser->schema();
        parts_[i].reader = std::move(coarser);
      }
    }
  }

  SchemaPtr schema_of(const ColumnList& columns) const {
    arrow::FieldVector fields;
    for (const int column : columns)
      fields.push_back(
          arrow::field(columns_[column].name, columns_[column].type, columns_[column].metadata));
    return arrow::schema(std::move(fields));
  }

  bool has_own_type(std::size_t part, const Column& column) const {
    return column.places[part] >= 0 &&
           schemas_[part]->field(column.places[part])->type()->Equals(column.type);
  }

  std::vector<ValueRange> in_terms_of(std::size_t part,
                                      const std::vector<ValueRange>& ranges) const {
    std::vector<ValueRange> own;
    for (const ValueRange& range : ranges) {
      if (has_own_type(part, columns_[range.column]))
        own.push_back(range.for_column(columns_[range.column].places[part]));
    }
    return own;
  }

  /// Whether a field of a part, whose name is spelt otherwise, is that column.
  bool could_be(const Column& column, std::size_t part, const arrow::Field& field) const {
    const auto first = std::ranges::find_if(column.places, [](int place) { return place >= 0; });
    return column.places[part] < 0 && schemas_[part]->GetAllFieldIndices(column.name).empty() &&
           type_for_both(schemas_[first - column.places.begin()]->field(*first)->type(),
                         field.type());
  }

  void find_columns() {
    std::map<std::string, std::vector<std::size_t>> alike;  // by their loose names
    const auto named = [&](const std::string& name, auto is_same) -> Column& {
      std::vector<std::size_t>& near = alike[loose_name(name)];
      for (const std::size_t i : near) {
        if (columns_[i].name == name) return columns_[i];
      }
      if (near.size() == 1 && is_same(columns_[near[0]])) return columns_[near[0]];
      near.push_back(columns_.size());
      return columns_.emplace_back(Column{name, std::vector<int>(parts_.size(), -1)});
    };
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      schemas_.push_back(parts_[i].reader->schema());
      for (int place = 0; const auto& field : schemas_[i]->fields()) {
        Column& column =
            named(field->name(), [&](const Column& near) { return could_be(near, i, *field); });
        if (std::exchange(column.places[i], place++) >= 0)
          throw Error(ErrorKind::bad_data, parts_[i].found.name + " has more than one column " +
                                               column_name(field->name()));
      }
    }
    for (const Part& part : parts_) {
      for (const auto& partition : part.found.partitions) {
        Column& column =
            named(partition.first, [](const Column& near) { return near.folder_values; });
        if (!column.folder_values) column.folder_values = values_of_partition(column.name);
      }
    }
  }

  ArrayPtr values_of_partition(const std::string& name) const {
    arrow::StringBuilder values;
    for (const Part& part : parts_) {
      const std::string* value = nullptr;
      for (const auto& [key, text] : part.found.partitions) {
        if (loose_name(key) == loose_name(name)) value = text ? &*text : nullptr;
      }
      check(value ? values.Append(*value) : values.AppendNull());
    }
    return unwrap(values.Finish());
  }

  /// Text files that disagree are all left as text.
  void settle_type(Column& column) {
    const TypePtr from_folders =
        std::ranges::count(column.places, -1) > 0 ? column.type : arrow::null();
    column.type = from_folders;
    bool is_first = true;
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      if (column.places[i] < 0) continue;
      const arrow::Field& field = *schemas_[i]->field(column.places[i]);
      column.metadata = std::exchange(is_first, false)
                            ? field.metadata()
                            : shared_metadata(*field.WithMetadata(column.metadata), field);
      const TypePtr& own = field.type();
      if (const TypePtr both = type_for_both(column.type, own)) {
        column.type = both;
        continue;
      }
      if (!retype_parts(column, arrow::utf8())) {
        throw Error(ErrorKind::bad_data, "column " + column_name(column.name) + " is " +
                                             own->ToString() + " in " + parts_[i].found.name +
                                             ", and " + column.type->ToString() + " before it");
      }
      column.type = column.folder_type.type = arrow::utf8();
      return;
    }
  }

  bool retype_parts(const Column& column, const TypePtr& type) {
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      if (column.places[i] < 0) continue;
      const TypePtr own = schemas_[i]->field(column.places[i])->type();
      if (own->id() == arrow::Type::NA) continue;
      const bool converts = is_text(type->id()) && is_text(plain_type(own)->id());
      if (converts && own->id() != arrow::Type::STRING_VIEW) continue;
      const ReaderPtr changed = parts_[i].reader->with_type(column.places[i], type);
      if (!changed && !converts) return false;
      if (changed) parts_[i].reader = changed;
      if (changed && converts) schemas_[i] = changed->schema();
    }
    return true;
  }

  arrow::ArrayVector conformed(const arrow::RecordBatch& batch, std::size_t part,
                               const ColumnList& read, const ColumnList& wanted) const {
    arrow::ArrayVector arrays;
    for (const int index : wanted) {
      const Column& column = columns_[index];
      ArrayPtr values = std::make_shared<arrow::NullArray>(batch.num_rows());
      if (column.places[part] >= 0) {
        values = batch.column(
            static_cast<int>(std::ranges::find(read, column.places[part]) - read.begin()));
      } else if (column.folder_values) {
        values = gather(column.folder_type.parse(column.folder_values->Slice(part, 1)),
                        {std::vector<Row>(batch.num_rows())});
      }
      if (!values->type()->Equals(column.type)) values = to_host(values);
      arrays.push_back(with_error_context("column " + column_name(column.name),
                                          [&] { return as_type(values, column.type); }));
    }
    return arrays;
  }

  std::vector<Part> parts_;
  std::vector<SchemaPtr> schemas_;  // as the parts were opened
  std::vector<Column> columns_;
};

}  // namespace

std::unique_ptr<FileReader> many_files(std::vector<Part> parts, const ReadOptions& options) {
  return std::make_unique<ManyFiles>(std::move(parts), options);
}

}  // namespace tenon::detail
