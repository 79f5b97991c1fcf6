// The C++ examples of the manual's pages on the library, user-defined joins, crossGroup and graphs.
// Run it in a copy of examples/data, with the name of one example.
#include <iostream>
#include <map>
#include <tenon/tenon.hpp>

namespace {

namespace udf = tenon::udf;

void join() {
  const auto rows =
      tenon::join(tenon::open("orders.csv"), tenon::open("customers.csv"),
                  {.on = {"customer_id"}, .how = tenon::How::left, .keep_order = true});
  tenon::write(*rows, "-");  // CSV on standard output; or a path, such as "out.parquet"
}

void chain() {
  const auto with_cities =
      tenon::join(tenon::open("orders.csv"), tenon::open("customers.csv"),
                  {.on = {"customer_id"}, .keep_order = true, .select = {"order_id", "city"}});
  const auto first = tenon::join(with_cities, tenon::open("cities.csv"),
                                 {.on = {"city"}, .keep_order = true, .limit = 2});
  tenon::write(*first, "-");
}

void context() {
  std::stop_source stop;  // stop.request_stop() cancels the run
  std::uint64_t rows_read = 0;
  const tenon::Context context{
      .device = tenon::Device::cpu,
      .threads = 8,
      .progress = [&](const tenon::Progress& p) { rows_read = p.rows_read; },
      .stop = stop.get_token(),
      .memory_limit = 2ULL << 30};
  const auto rows = tenon::join(tenon::open("orders.csv"), tenon::open("customers.csv"),
                                {.on = {"customer_id"}}, context);
  const auto table = rows->to_table();
  std::cout << table->num_rows() << " rows from " << rows_read << ", on the "
            << rows->stats().device << '\n';
}

void error() {
  try {
    tenon::join(tenon::open("orders.csv"), tenon::open("customers.csv"),
                {.on = {"customer_id"}, .max_rows = 3})
        ->to_table();
  } catch (const tenon::Error& error) {
    if (error.kind() != tenon::ErrorKind::limit) throw;
    std::cout << error.what() << '\n';
  }
}

void udj() {
  const auto count_orders = tenon::UdjFunction::of([](udf::Setup& s) {
    s.copy(s.key["customer_id"]);
    const auto count = s.add<std::int64_t>("orders");
    return [=](udf::Key, udf::Group, udf::Group orders, udf::Out& out) {
      out.set(count, std::ssize(orders));
      out.emit();
    };
  });
  const auto rows = tenon::udj(tenon::open("customers.csv"), tenon::open("orders.csv"),
                               count_orders, {.on = {"customer_id"}});
  tenon::write(*rows, "-");
}

void where() {
  const auto cheaper = [](udf::Setup& s) {
    const auto ours = s.left["price"].as<double>();
    const auto theirs = s.right["price"].as<double>();
    return [=](udf::Pair p) { return p[ours] && p[theirs] && *p[theirs] < *p[ours]; };
  };
  const auto offers = tenon::open("offers.csv");
  const auto unbeaten =
      tenon::join(offers, offers,
                  {.on = {"item"}, .how = tenon::How::anti, .keep_order = true, .where = cheaper});
  tenon::write(*unbeaten, "-");
}

void cross_group() {
  const auto savings = tenon::CrossFunction::flat_map([](udf::Setup& s) {
    const auto a = s.left["price"].as<double>();
    const auto b = s.right["price"].as<double>();
    s.copy(s.left["item"]);
    s.copy(s.left["shop"]);
    const auto saving = s.add<double>("saving");
    return [=](udf::Pair pair, udf::PairRows& rows) {
      if (!pair[a] || !pair[b] || *pair[a] >= *pair[b]) return;
      rows.set(saving, *pair[b] - *pair[a]);
      rows.emit();
    };
  });
  const auto rows = tenon::cross_group(tenon::open("offers.csv"), savings,
                                       {.on = {"item"}, .pairs = tenon::Pairing::ordered});
  tenon::write(*rows, "-");
}

void graph() {
  const auto edges = tenon::open_edges("friends.txt");  // or any tenon::Input
  const std::uint64_t triangles = tenon::graph::triangles(edges)->count();
  const auto best = tenon::graph::jaccard(edges, {.top_k = 1})->to_table();
  std::cout << triangles << " triangle, " << best->num_rows() << " best matches\n";
}

}  // namespace

int main(int argc, char** argv) try {
  const std::map<std::string, void (*)()> examples = {
      {"join", join}, {"chain", chain}, {"context", context},         {"error", error},
      {"udj", udj},   {"where", where}, {"cross-group", cross_group}, {"graph", graph}};
  if (argc != 2 || !examples.contains(argv[1])) {
    std::cerr << "name one example:";
    for (const auto& [name, run] : examples) std::cerr << ' ' << name;
    std::cerr << '\n';
    return 2;
  }
  examples.at(argv[1])();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
