#pragma once

#include "tenon/asof.hpp"
#include "tenon/band.hpp"
#include "tenon/co_process.hpp"
#include "tenon/compare.hpp"
#include "tenon/cross_group.hpp"
#include "tenon/files.hpp"
#include "tenon/graph.hpp"
#include "tenon/join.hpp"
#include "tenon/overlap.hpp"
#include "tenon/sql.hpp"
#include "tenon/stream.hpp"
#include "tenon/udj.hpp"
