# The everyday commands. CMake does the building, and scripts/ the rest.
#
#   make        the library, its drop-in copy, the plug-in for ONNX Runtime and the tool
#   make run    classify a photograph; takes PHOTO=FILE, and ARGS=OPTIONS for build/classify
#   make test   the quick tests; ONEDNN_ROOT=PREFIX adds the comparison with oneDNN
#   make lint   formatting and static checks
#   make bench  the comparison with the vendors' libraries
#   make programs   JAX, PyTorch and ONNX Runtime on the drop-in copy; downloads them
#   make asan, tsan, oclgrind, fuzz, soak   the checks of docs/reliability.md
#   make clean

BUILD ?= build
JOBS ?= $(shell nproc)
MAKEFLAGS += --no-print-directory

configure = cmake -S . -B "$(BUILD)" --log-level=WARNING \
	$(if $(ONEDNN_ROOT),-DONEDNN_ROOT="$(ONEDNN_ROOT)") \
	$(if $(ANYDNN_WERROR),-DANYDNN_WERROR=$(ANYDNN_WERROR))
compile = cmake --build "$(BUILD)" --parallel $(JOBS)
with_examples = -DANYDNN_BUILD_EXAMPLES=ON
with_tests = $(with_examples) -DANYDNN_BUILD_TESTS=ON

.PHONY: all run test lint bench programs asan tsan oclgrind fuzz soak clean
.NOTPARALLEL:
.SILENT:

all:
	scripts/setup.sh
	$(configure)
	$(compile)

run:
	scripts/setup.sh examples download
	$(configure) $(with_examples)
	$(compile) --target classify
	scripts/classify.sh "$(BUILD)/classify" $(ARGS)

# Two tests share the cores, so their waiting threads must not spin.
test:
	scripts/setup.sh examples tests
	$(configure) $(with_tests)
	$(compile)
	cd "$(BUILD)" && OMP_WAIT_POLICY=passive ctest -j2 --output-on-failure --no-tests=error \
		--label-exclude long
	echo "docs/testing.md lists the longer runs, which this leaves out."

lint:
	scripts/setup.sh examples tests lint
	$(configure) $(with_tests)
	$(compile) --target anydnn
	scripts/lint.sh "$(BUILD)" $(JOBS)

bench:
	scripts/setup.sh examples
	$(configure) $(with_examples)
	$(compile)
	python3 bench/compare.py $(ARGS)
	$(if $(ARGS),,python3 bench/onnx_models.py --build "$(BUILD)")
	$(if $(ARGS),,python3 bench/onnx_decode.py --build "$(BUILD)")
	$(if $(ARGS),,python3 bench/onnx_int8.py --build "$(BUILD)")
	$(if $(ARGS),,python3 -m pip install --quiet --no-deps --upgrade --target "$(BUILD)/site" .)
	$(if $(ARGS),,PYTHONPATH="$(BUILD)/site" python3 bench/torch_models.py)

programs: all
	tests/onednn/programs/run.sh "$(BUILD)" jax
	tests/onednn/programs/run.sh "$(BUILD)" debian

asan tsan oclgrind fuzz:
	scripts/setup.sh examples tests sanitizers
	scripts/sanitize.sh "$(BUILD)" $(JOBS) $@

soak:
	scripts/setup.sh examples tests
	$(configure) $(with_tests)
	$(compile) --target test_soak mock_cuda mock_opencl
	mocks="$$(realpath "$(BUILD)")/tests/mock"; ANYDNN_TEST_SOAK=1 ANYDNN_DEVICES=cuda,opencl \
		LD_LIBRARY_PATH="$$mocks:$$mocks/opencl$${LD_LIBRARY_PATH:+:$$LD_LIBRARY_PATH}" "$(BUILD)/tests/test_soak"

clean:
	if [ -e "$(BUILD)/CMakeCache.txt" ]; then rm -rf "$(BUILD)"; fi
