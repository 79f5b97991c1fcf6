# Shortcuts over CMakePresets.json. Each installs what it needs.
.PHONY: all full demo venv test test-spark test-architectures test-package sanitize fuzz lint format bench wheel package bundle clean
.NOTPARALLEL:

JOBS ?= $(shell nproc)
export CMAKE_BUILD_PARALLEL_LEVEL = $(JOBS)
export CTEST_PARALLEL_LEVEL = $(JOBS)

all: ## build/tenon and build/libtenon.a
	@scripts/install-deps build
	cmake --preset default
	cmake --build build --target tenon_command make_samples

full: ## also the Python module, the tests, the examples and the benchmarks
	@scripts/install-deps build test python package
	cmake --preset full
	cmake --build build

demo: all ## a short tour, on sample files
	@scripts/demo

venv: ## .venv, with the Python module and the command
	@scripts/install-deps build python package
	cmake --preset default -DTENON_PYTHON=ON
	cmake --build build --target tenon_command tenon_python
	scripts/venv build .venv

test: full
	ctest --preset full

test-spark: full ## on a local cluster of two executors
	@scripts/install-deps spark
	scripts/python --spark -m pytest -q tests/spark/test_spark.py
	scripts/python --spark -m pytest -q -rs tests/spark/test_gpu_tasks.py # in a JVM of its own

test-architectures: ## compiles the kernels for the oldest and the newest GPUs that packages hold
	@scripts/install-deps build
	cmake --preset architectures
	cmake --build build/architectures --target all_kernels

sanitize: ## the host tests under ASan and UBSan
	@scripts/install-deps build test
	cmake --preset sanitize
	cmake --build build/sanitize --target tenon_tests tenon_command tenon_fuzz consumer make_samples \
	  tpcds_q3 paid_in_parts fake_kafka
	ctest --preset sanitize

FUZZ_SECONDS ?= 300
fuzz: ## what it finds goes in tests/fuzz/corpus, which the tests replay
	@scripts/install-deps build test fuzz
	cmake --preset fuzz
	cmake --build build/fuzz --target tenon_fuzz
	mkdir -p build/fuzz/corpus
	ARROW_DEFAULT_MEMORY_POOL=system build/fuzz/tests/tenon_fuzz -max_total_time=$(FUZZ_SECONDS) \
	  -timeout=10 -artifact_prefix=tests/fuzz/corpus/ build/fuzz/corpus tests/fuzz/corpus

lint:
	@scripts/install-deps build test python lint
	scripts/lint

format:
	@scripts/install-deps build lint
	scripts/lint --fix

bench: full
	build/bench/tenon_bench
	scripts/python bench/peers.py

wheel: ## a manylinux_2_28 wheel in build/dist, for every GPU architecture
	@scripts/install-deps build python
	rm -f build/dist/*.whl
	scripts/wheel build/wheel build/dist

package: wheel ## also an archive of the command and the library
	@scripts/install-deps package
	cmake --preset package
	cmake --build build/package --target tenon_command
	rm -f build/dist/*.tar.gz
	scripts/package build/package build/dist

test-package: package ## tries both, away from the checkout; and builds from git, by CMake and by pip
	tests/package/archive build/dist/*.tar.gz
	tests/package/wheel build/dist/*.whl
	tests/package/check FetchContent
	tests/package/check pip

# gpusim needs PTX for 90 or older. The ordinary build has that only where there is no GPU.
GPU_ARCH ?= $(shell nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | \
                    sed -n '1s/^\([0-9]*\)\.\([0-9]\)$$/\1\2/p')
bundle_build = build$(if $(GPU_ARCH),/bundle)
bundle_architectures = $(GPU_ARCH)$(if $(filter 7% 8% 9%,$(GPU_ARCH)),,;90-virtual)

bundle: ## build/tenon-bundle.tar.xz, for a machine with a GPU of compute capability GPU_ARCH
	@scripts/install-deps build test python bundle
	cmake --preset $(if $(GPU_ARCH),bundle -DCMAKE_CUDA_ARCHITECTURES="$(bundle_architectures)",full)
	cmake --build $(bundle_build)
	scripts/bundle $(bundle_build) build/tenon-bundle.tar.xz

clean:
	rm -rf build
