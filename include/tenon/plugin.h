/* The C interface between tenon and a user-defined join. tenon/udf.hpp is its C++ face, and is what
 * to write against. Any change here is a new TENON_PLUGIN_VERSION. */
#ifndef TENON_PLUGIN_H
#define TENON_PLUGIN_H
/* NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C */

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TENON_PLUGIN_VERSION 1
#define TENON_NO_ROW UINT32_MAX

enum tenon_side { TENON_LEFT, TENON_RIGHT, TENON_KEY, TENON_SIDES };

/* How values cross: int64_t, double, one byte, bytes, and ticks of a given length. */
enum tenon_kind { TENON_INTEGER, TENON_REAL, TENON_BOOLEAN, TENON_TEXT, TENON_TIME };

typedef struct tenon_field {
  const char* name;
  const char* type; /* as Arrow spells it */
} tenon_field;

/* A side's columns: its keys, in the call's order, and then the others, in the input's. */
typedef struct tenon_schema {
  const tenon_field* fields;
  int32_t count;
  int32_t keys;
} tenon_schema;

typedef struct tenon_column {
  const void* values;
  const int64_t* offsets;  /* of text: row i is values[offsets[i] .. offsets[i + 1]] */
  const uint8_t* validity; /* one bit a row, lowest first; null where every row has a value */
  int64_t tick;            /* of times: nanoseconds, or 1 for plain integers */
} tenon_column;

/* Some keys, with their rows one group after another. */
typedef struct tenon_groups {
  uint32_t count;
  const uint32_t* starts[2];   /* for left and right: count + 1 row numbers */
  const tenon_column* columns; /* in the order in which they were bound */
  uint32_t current;            /* the function sets it, so that an error can name the key */
  const uint32_t* stop; /* read it atomically between groups, and return once it is not 0 */
} tenon_groups;

typedef struct tenon_values {
  const void* values;
  const int64_t* ends;    /* of text: where each row that has a value ends */
  const uint8_t* present; /* one byte a row */
} tenon_values;

/* Result rows. They refer to the groups being run. */
typedef struct tenon_rows {
  uint32_t count;
  const uint32_t* picks[TENON_SIDES]; /* the rows, and the group, that copied columns come from */
  const tenon_values* computed;       /* in the order in which they were added */
} tenon_rows;

/* A call that fails gives -1, and `reason` then says why. After a failed flush, return. */
typedef struct tenon_host {
  void* self;
  tenon_schema schemas[TENON_SIDES];
  /* These five are for setup. */
  const char* (*attribute)(void* self, const char* name); /* null if it was not given */
  int32_t (*find)(void* self, int32_t side, const char* name);
  int32_t (*bind)(void* self, int32_t side, int32_t field, int32_t kind);
  int32_t (*copy)(void* self, const char* name, int32_t side, int32_t field);
  /* With a field of -1, the column has the kind's own type; otherwise that field's. */
  int32_t (*add)(void* self, const char* name, int32_t kind, int32_t side, int32_t field);
  int32_t (*flush)(void* self, const tenon_rows* rows);
  const char* (*reason)(void* self);
  void (*fail)(void* self, const char* message);
} tenon_host;

/* One instance is used by one thread at a time, and its host outlives it. To fail, call `fail`. */
typedef struct tenon_function {
  uint32_t version; /* first, in every version */
  const void* data;
  void* (*setup)(const void* data, const tenon_host* host); /* null on failure */
  void (*run)(void* instance, tenon_groups* groups);        /* flushes all before it returns */
  void (*close)(void* instance);                            /* also frees it */
} tenon_function;

/* A plugin exports each function as `const tenon_function tenon_udj_NAME`. */

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming) */
#endif
