// A program that knows only oneDNN's C++ API: a convolution with a fused ReLU, in the layouts that
// the library prefers, between reorders from and to NCHW.
#include "oneapi/dnnl/dnnl.hpp"

#include <algorithm>
#include <cstdio>
#include <vector>

using dnnl::memory;

namespace
{

constexpr int inputs = 3, outputs = 5, side = 6, kernel = 3;

// Small integers of both signs, whose sums are exact in any order.
std::vector<float> pattern(int count, int period)
{
    std::vector<float> values(count);
    for (int i = 0; i < count; i++)
        values[i] = static_cast<float>(i * 5 % period - 3);
    return values;
}

struct layer {
    std::vector<float> source = pattern(inputs * side * side, 7);
    std::vector<float> weights = pattern(outputs * inputs * kernel * kernel, 8);
    std::vector<float> bias = pattern(outputs, 6);

    float expected(int channel, int y, int x) const
    {
        float sum = bias[channel];
        for (int tap = 0; tap < inputs * kernel * kernel; tap++) {
            const int plane = tap / (kernel * kernel);
            const int row = y + tap / kernel % kernel - 1, column = x + tap % kernel - 1;
            if (row >= 0 && row < side && column >= 0 && column < side)
                sum += source[(plane * side + row) * side + column] *
                       weights[channel * inputs * kernel * kernel + tap];
        }
        return std::max(sum, 0.0F);
    }
};

memory::desc describe(const memory::dims &dims, memory::format_tag tag = memory::format_tag::any)
{
    return {dims, memory::data_type::f32, tag};
}

std::vector<float> run(layer &data, const dnnl::engine &engine)
{
    const memory::dims src{1, inputs, side, side}, dst{1, outputs, side, side};
    const memory::dims weights{outputs, inputs, kernel, kernel};
    dnnl::post_ops relu;
    relu.append_eltwise(dnnl::algorithm::eltwise_relu, 0, 0);
    dnnl::primitive_attr attributes;
    attributes.set_post_ops(relu);
    const dnnl::convolution_forward::primitive_desc convolution(
        engine, dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct,
        describe(src), describe(weights), describe({outputs}), describe(dst), {1, 1}, {1, 1},
        {1, 1}, attributes);

    const dnnl::engine host(dnnl::engine::kind::cpu, 0);
    dnnl::stream stream(engine);
    const auto on_host = [&](const memory::dims &dims, std::vector<float> &values) {
        const auto tag = dims.size() == 1 ? memory::format_tag::a : memory::format_tag::abcd;
        return memory(describe(dims, tag), engine.get_kind() == host.get_kind() ? engine : host,
                      values.data());
    };
    const auto copy = [&](memory from, memory to) {
        dnnl::reorder(from, to).execute(stream, from, to);
        stream.wait();
        return to;
    };

    const memory result(convolution.dst_desc(), engine);
    const std::unordered_map<int, memory> arguments{
        {DNNL_ARG_SRC, copy(on_host(src, data.source), {convolution.src_desc(), engine})},
        {DNNL_ARG_WEIGHTS,
         copy(on_host(weights, data.weights), {convolution.weights_desc(), engine})},
        {DNNL_ARG_BIAS, copy(on_host({outputs}, data.bias), {convolution.bias_desc(), engine})},
        {DNNL_ARG_DST, result}};
    dnnl::convolution_forward(convolution).execute(stream, arguments);
    std::vector<float> values(outputs * side * side, -1);
    copy(result, on_host(dst, values));
    return values;
}

int count_errors(dnnl::engine::kind kind, size_t index)
{
    layer data;
    const std::vector<float> values = run(data, dnnl::engine(kind, index));
    int errors = 0;
    for (int i = 0; i < outputs * side * side; i++)
        errors += values[i] != data.expected(i / (side * side), i / side % side, i % side);
    std::printf("%s %zu: %d of %zu values are wrong\n",
                kind == dnnl::engine::kind::cpu ? "cpu" : "gpu", index, errors, values.size());
    return errors;
}

} // namespace

int main()
{
    try {
        int errors = count_errors(dnnl::engine::kind::cpu, 0);
        for (size_t i = 0; i < dnnl::engine::get_count(dnnl::engine::kind::gpu); i++)
            errors += count_errors(dnnl::engine::kind::gpu, i);
        return errors != 0;
    } catch (const std::exception &error) {
        std::printf("%s\n", error.what());
        return 1;
    }
}
