// The grammar. Alternatives differ in their first few tokens, so parsing is linear. An expression
// is a flat chain here, and the parser then applies precedence, which keeps the stack shallow.
#pragma once

#include "host/sql/parser/tokens.hpp"

namespace tenon::detail::sql::grammar {

template <class Rule>
struct Commas : list<Rule, Skip<",">> {};
template <class... Rules>
struct Bracketed : seq<Skip<"(">, Nested<seq<Rules...>>, Skip<")">> {};

struct Chain;
struct Query;
struct Joined;

struct Subquery : seq<Skip<"(">, AtQuery, Nested<Query>, Skip<")">> {};
/// Brackets that hold no query.
template <class Rule>
struct Grouped : seq<Skip<"(">, not_at<AtQuery>, Nested<Rule>, Skip<")">> {};

struct Interval
    : Part<Tag::interval, Skip<"interval">, sor<seq<String, opt<Unit>>, seq<Number, Unit>>> {};
struct Distance : sor<Number, Interval> {};
struct SortKey : Part<Tag::sort_key, Chain, opt<Keep<"asc", "desc">>,
                      opt<Skip<"nulls">, Keep<"first", "last">>> {};
struct OrderBy : Part<Tag::order_by, Skip<"order", "by">, Commas<SortKey>> {};
struct Bound
    : Part<Tag::bound, sor<seq<Keep<"current">, Skip<"row">>,
                           seq<sor<Keep<"unbounded">, Distance>, Keep<"preceding", "following">>>> {
};
struct Frame : Part<Tag::frame, Keep<"rows", "range">,
                    sor<seq<Skip<"between">, Bound, Skip<"and">, Bound>, Bound>> {};
struct WindowBody : Bracketed<opt<not_at<Keep<"partition", "rows", "range">>, Name>,
                              opt<Part<Tag::partition_by, Skip<"partition", "by">, Commas<Chain>>>,
                              opt<OrderBy>, opt<Frame>> {};

struct Type : Part<Tag::type, Name, opt<Skip<"precision">>, opt<Bracketed<Commas<Number>>>> {};
struct Cast : Part<Tag::cast, Skip<"cast">, Bracketed<Chain, Skip<"as">, Type>> {};
struct TypedString
    : Part<Tag::cast, Keep<"date", "time", "timestamp", "timestamptz", "datetime">, String> {};
struct When : Part<Tag::when, Skip<"when">, Chain, Skip<"then">, Chain> {};
struct Otherwise : Part<Tag::otherwise, Skip<"else">, Chain> {};
struct Case : Part<Tag::choice, Skip<"case">, Nested<seq<opt<Chain>, plus<When>, opt<Otherwise>>>,
                   Skip<"end">> {};
struct TrimmedEnd
    : seq<Keep<"both", "leading", "trailing">, sor<Skip<"from">, not_at<not_at<String>>>> {};
struct Operands : seq<opt<sor<Keep<"distinct">, TrimmedEnd>>,
                      list<Chain, sor<Skip<",">, Keep<"from", "for", "in">>>> {};
struct Call : Part<Tag::call, FunctionName, Bracketed<opt<sor<Keep<"*">, Operands>>>,
                   opt<Part<Tag::where, Skip<"filter">, Bracketed<Skip<"where">, Chain>>>,
                   opt<Part<Tag::window, Skip<"over">, sor<WindowBody, Name>>>> {};
struct Column : Part<Tag::column, Name, not_at<Skip<"(">>, opt<Skip<".">, AnyName>> {};
struct Constant : Part<Tag::operation, Keep<"null", "true", "false">> {};
struct Nesting : Part<Tag::subquery, opt<Keep<"exists", "any", "some", "all">>, Subquery> {};
struct Operand : sor<Nesting, Part<Tag::tuple, Grouped<Commas<Chain>>>, Number, String, Constant,
                     Cast, Case, TypedString, Interval, Column, Call> {};

struct Suffix
    : Part<Tag::suffix, sor<seq<Skip<"is">, opt<Keep<"not">>, Keep<"null", "true", "false">>,
                            seq<opt<Keep<"not">>, Keep<"in">,
                                sor<Part<Tag::subquery, Subquery>, Grouped<Commas<Chain>>>>,
                            seq<Keep<"::">, Type>>> {};
struct Infix : sor<Keep<"and", "or", "=", "==", "<>", "!=", "<", "<=", ">", ">=", "+", "-", "*",
                        "/", "%", "||", "escape">,
                   seq<opt<Keep<"not">>, Keep<"between", "like", "ilike">>,
                   seq<Skip<"is">, opt<Keep<"not">>, Keep<"distinct">, Skip<"from">>> {};
struct Chain
    : Part<Tag::chain, list<seq<star<Keep<"not", "-", "+">>, Operand, star<Suffix>>, Infix>> {};

struct Names : Part<Tag::names, Bracketed<Commas<AnyName>>> {};
/// These words are names too, where no clause follows.
struct LateClause : sor<seq<Skip<"offset">, Number>, seq<Skip<"window">, Name, Skip<"as">>,
                        seq<Skip<"qualify">, not_at<Names>,
                            sor<Name, Number, Keep<"(", "not", "case", "cast">>>> {};
struct Alias : Part<Tag::alias, sor<seq<Skip<"as">, AnyName>, seq<not_at<LateClause>, Name>>> {};
struct TableFunction : Part<Tag::call, Name, Bracketed<Commas<Chain>>> {};
struct Relation
    : Part<Tag::table,
           sor<seq<opt<Keep<"lateral">>, Subquery>, TableFunction, Name, String, Grouped<Joined>>,
           opt<Alias, opt<Names>>> {};
struct JoinKind : seq<opt<Keep<"asof", "natural">>,
                      opt<sor<Keep<"inner", "cross", "semi", "anti">,
                              seq<Keep<"left">, opt<sor<Skip<"outer">, Keep<"semi", "anti">>>>,
                              seq<Keep<"right", "full">, opt<Skip<"outer">>>, Keep<"outer">>>> {};
struct On : Part<Tag::on, Skip<"on">, Chain> {};
struct UserJoin
    : Part<Tag::user_join, Skip<"using">, Part<Tag::call, Name, Bracketed<opt<Commas<Chain>>>>,
           Part<Tag::alias, opt<Skip<"as">>, AnyName>, Skip<"as">, Names,
           opt<Skip<"sort", "by">, Commas<Chain>>> {};
struct Join : Part<Tag::join, JoinKind, Skip<"join">, Relation,
                   opt<sor<seq<On, opt<UserJoin>>, seq<Skip<"using">, Names>>>> {};
struct Joined : Part<Tag::joined, Relation, star<Join>> {};

struct With : Part<Tag::with, Name, opt<Names>, Skip<"as">,
                   opt<opt<Skip<"not">>, Skip<"materialized">>, Bracketed<Query>> {};
struct Stream : seq<Keep<"stream">, not_at<sor<Skip<"from">, Skip<"as">, Skip<",">, Skip<".">>>> {};
struct Item : Part<Tag::item,
                   sor<Part<Tag::star, opt<Name, Skip<".">>, Skip<"*">>, seq<Chain, opt<Alias>>>> {
};
struct Select : Part<Tag::select, Skip<"select">, opt<Stream>, opt<Keep<"distinct">>, Commas<Item>,
                     opt<Part<Tag::from, Skip<"from">, Commas<Joined>>>,
                     opt<Part<Tag::where, Skip<"where">, Chain>>,
                     opt<Part<Tag::group_by, Skip<"group", "by">, Commas<Chain>>>,
                     opt<Part<Tag::having, Skip<"having">, Chain>>,
                     opt<Skip<"window">,
                         Commas<Part<Tag::window, Part<Tag::alias, Name>, Skip<"as">, WindowBody>>>,
                     opt<Part<Tag::qualify, Skip<"qualify">, Chain>>> {};
struct Values
    : Part<Tag::values, Skip<"values">, Commas<Part<Tag::row, Bracketed<Commas<Chain>>>>> {};
struct Term : sor<Select, Values, Bracketed<Query>> {};
struct SetOperation : Part<Tag::set_operation, Keep<"union", "intersect", "except">,
                           opt<Keep<"all", "distinct">>, Term> {};
struct Limit : Part<Tag::limit, Skip<"limit">, Number> {};
struct Offset : Part<Tag::offset, Skip<"offset">, Number> {};
struct Query : Part<Tag::query, opt<Skip<"with">, Commas<With>>, Term, star<SetOperation>,
                    opt<OrderBy>, opt<sor<seq<Limit, opt<Offset>>, seq<Offset, opt<Limit>>>>> {};

struct Target : sor<Name, String> {};
struct Insert : Part<Tag::insert, Skip<"insert">, Keep<"into", "overwrite">,
                     sor<seq<Skip<"table">, not_at<Skip<"values", "(">>, Target>, Target>, Query> {
};
struct Explain
    : Part<Tag::explain, Skip<"explain">,
           opt<Bracketed<Skip<"format">, Keep<"text", "dot", "graphviz">>>, sor<Insert, Query>> {};
struct CreateFunction : Part<Tag::create_function, Skip<"create", "function">, Name, Skip<"as">,
                             String, Skip<"using">, String> {};
struct CreateTable
    : Part<Tag::create_table, Skip<"create", "table">, Name,
           sor<Bracketed<Commas<Part<Tag::item, AnyName, Type>>>, seq<Skip<"as">, Query>>> {};
struct Statements
    : seq<list<opt<sor<Query, Insert, Explain, CreateFunction, CreateTable>>, Skip<";">>, Space,
          eof> {};
struct LoneCondition : seq<Chain, Space, eof> {};
struct LoneItems : seq<Commas<Item>, Space, eof> {};

}  // namespace tenon::detail::sql::grammar
