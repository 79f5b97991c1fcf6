#pragma once

#include "tenon/files.hpp"
#include "tenon/join.hpp"
