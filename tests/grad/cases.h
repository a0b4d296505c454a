/* The nodes whose gradients test_operators.c checks. */
#ifndef PLAIT_TESTS_GRAD_CASES_H
#define PLAIT_TESTS_GRAD_CASES_H

/* The body computes y from x, w and v, which are random floats from -1 to 1 of the given sizes. */
typedef struct gradient_case {
    const char *body;
    const char *sizes[3];
} gradient_case;

// clang-format off
#define INTS(count, ...) "i64[" #count "] {" #__VA_ARGS__ "}"
#define FLOATS(name, sizes, ...) #name " = CastLike(f64[" sizes "] {" #__VA_ARGS__ "}, x) "

#define OF_ONE(op) {"y = " op "(x)", {"2,3"}}
#define OF_WIDE(op) {FLOATS(c, "", 5) "s = Mul(x, c)  y = " op "(s)", {"3,5"}}
#define OF_POSITIVE(op) {"s = Exp(x)  y = " op "(s)", {"2,3"}}
#define OF_TWO(op) {"y = " op "(x, w)", {"2,1,3", "2,1"}}
#define OF_THREE(op) OF_TWO(op), {"y = " op "(x, w, v)", {"2,3", "3", ""}}
#define REDUCED(op, of) \
    {"s = " of "(x)  y = " op "(s)", {"2,3"}}, \
    {"s = " of "(x)  y = " op "<keepdims=0>(s, " INTS(2, -1, 0) ")", {"2,3,2"}}, \
    {"s = " of "(x)  y = " op "<noop_with_empty_axes=1>(s)", {"3"}}, \
    {"s = " of "(x)  y = " op "(s, " INTS(1, 1) ")", {"2,3,2"}}
#define ALONG_AXES(op, more) \
    {"y = " op "<axis=-1" more ">(x)", {"2,3"}}, \
    {"y = " op "<axis=0" more ">(x)", {"3,2"}}, \
    {"y = " op "<axis=1" more ">(x)", {"2,3,2"}}
#define SCANNED(op) \
    {"y = " op "(x, i64[] {1})", {"2,4"}}, \
    {"y = " op "<exclusive=1, reverse=1>(x, i32[] {-2})", {"4,2"}}
#define SCATTERED(how) \
    {"y = ScatterElements<axis=1, reduction=\"" how "\">(x, i64[2,2] {2, 0, -1, 2}, w)", {"2,3", "2,2"}}, \
    {"y = ScatterND<reduction=\"" how "\">(x, i64[3,1] {1, 0, 1}, w)", {"3,2", "3,2"}}
#define PADDED(mode) {"y = Pad<mode=\"" mode "\">(x, " INTS(4, 1, 4, 2, -1) ")", {"2,4"}}
#define RESIZED(attrs) \
    {"y = Resize<" attrs ">(x, f32[6] {0, 0, 0, 1, 1, 1}, f32[3] {1, 2, 0.6})", {"2,2,5"}}, \
    {"y = Resize<" attrs ">(x, f32[4] {-0.3, 0.1, 0.9, 1.2}, _, " INTS(2, 3, 7) ")", {"5,3"}}
#define SAMPLED(attrs) \
    {FLOATS(c, "", 2.5) "g = Mul(w, c)  y = GridSample<" attrs ">(x, g)", {"2,2,3,4", "2,2,3,2"}}
#define ALIGNED(attrs) \
    {FLOATS(r, "2,4", 0.5, 0.25, 3, 2.5, -1, 1, 5, 2) \
     "y = RoiAlign<output_height=2, " attrs ">(x, r, " INTS(2, 1, 0) ")", {"2,2,3,4"}}
#define LABELS "i64[2,2] {2, -100, 0, 1}"
#define LOSSES(op) \
    {"y = " op "(x, " INTS(3, 1, 0, 3) ")", {"3,4"}}, \
    {"y = " op "<ignore_index=-100, reduction=\"none\">(x, " LABELS ")", {"2,3,2"}}, \
    {"y = " op "<ignore_index=1, reduction=\"sum\">(x, i32[2] {1, 2})", {"2,3"}}, \
    {"s = Exp(w)  y = " op "<ignore_index=-100>(x, " LABELS ", s)", {"2,3,2", "3"}}
#define BRANCHED(test) \
    {"c = " test "(v, v)  a, b = If<" \
     "  then_branch=graph (p, q) { m = Mul(p, q)  t = Tanh(p)  return m, t }," \
     "  else_branch=graph (p, q) { e = Exp(p)  return e, p }>(c | x, w)  y = Mul(a, b)", \
     {"2,3", "3", ""}}

static const gradient_case cases[] = {
    /* loops */
    {"y = RNN(x, w, v)", {"3,2,2", "1,2,2", "1,2,2"}},
    {"y = GRU(x, w, v)", {"2,1,1", "1,6,1", "1,6,2"}},
    {"a, b, y = LSTM(x, w, v)", {"2,1,1", "1,4,1", "1,4,1"}},
    {"y = Scan<num_scan_inputs=1, body=graph (k: i64[], p, q) { m = Mul(p, q)  t = Pow(m, k)"
     "  return t }>(" INTS(2, 1, 2) " | x, w)", {"3,2", "2"}},
    /* arithmetic */
    OF_TWO("Add"), OF_TWO("Sub"), OF_TWO("Mul"), {"y = Mul(x, x)", {"3"}},
    {"e = Exp(w)  y = Div(x, e)", {"2,1,3", "2,1"}}, OF_TWO("Mod"), OF_TWO("Mod<fmod=1>"),
    OF_THREE("Min"), OF_THREE("Max"), OF_THREE("Sum"), OF_THREE("Mean"), {"y = Max(x, x)", {"3"}},
    OF_ONE("Neg"), OF_ONE("Abs"), OF_POSITIVE("Reciprocal"),
    {"e = Exp(x)  y = Pow(e, w)", {"2,3", "3"}}, {"y = Pow(x, i64[3] {0, 1, 4})", {"2,3"}},
    {FLOATS(c, "", 3) "y = Pow(x, c)", {"2,3"}},
    {"y = Clip(x, w, v)", {"9", "", ""}}, {"y = Clip(x, v, w)", {"9", "", ""}},
    {"y = Clip(x, _, w)", {"9", ""}},
    {FLOATS(a, "", 0) FLOATS(b, "", 6) FLOATS(c, "", 9) "s = Mul(x, c)  y = Clip(s, a, b)", {"19"}},

    /* functions */
    OF_POSITIVE("Sqrt"), OF_POSITIVE("Log"), OF_POSITIVE("Log1p"), OF_ONE("Erf"), OF_ONE("Exp"),
    OF_ONE("Expm1"), OF_WIDE("Sigmoid"), OF_WIDE("Sin"), OF_WIDE("Cos"), OF_ONE("Tan"),
    {"s = Sin(x)  y = Asin(s)", {"3"}}, {"s = Sin(x)  y = Acos(s)", {"3"}}, OF_WIDE("Atan"),
    OF_ONE("Sinh"), OF_ONE("Cosh"), OF_WIDE("Tanh"), OF_WIDE("Asinh"),
    {"e = Exp(x)  s = Exp(e)  y = Acosh(s)", {"3"}}, {"s = Sin(x)  y = Atanh(s)", {"3"}},

    /* activations */
    OF_WIDE("Relu"), OF_TWO("PRelu"), OF_WIDE("LeakyRelu"), OF_WIDE("LeakyRelu<alpha=-2.0>"),
    OF_WIDE("ThresholdedRelu"), OF_WIDE("Elu<alpha=0.5>"), OF_WIDE("Celu<alpha=2.0>"),
    OF_WIDE("Selu"), OF_WIDE("HardSigmoid"), OF_WIDE("HardSwish"), OF_WIDE("Swish<alpha=1.5>"),
    OF_WIDE("Softplus"), OF_WIDE("Softsign"), OF_WIDE("Mish"), OF_WIDE("Gelu"),
    OF_WIDE("Gelu<approximate=\"tanh\">"), OF_TWO("GeGLU"), OF_TWO("SwiGLU"),
    OF_WIDE("Shrink<bias=0.5, lambd=1.5>"),

    /* logic */
    {"c = Less(x, w)  y = Where(c, w, v)", {"2,3", "3", "2,1"}},
    {"c = Cast<to=11>(x)  y = CastLike(c, w)", {"3", "1"}},

    /* reshapes and slices */
    OF_ONE("Identity"), OF_ONE("Dropout"), {"y = Reshape(x, " INTS(2, -1, 2) ")", {"2,3"}},
    {"y = Flatten<axis=2>(x)", {"2,3,2"}}, {"y = Squeeze(x)", {"2,1,3"}},
    {"y = Unsqueeze(x, " INTS(2, 0, -1) ")", {"2,3"}}, OF_ONE("Transpose"),
    {"y = Transpose<perm=[1,2,0]>(x)", {"2,3,4"}}, {"y = Expand(x, " INTS(3, 2, 1, 4) ")", {"3,1"}},
    {"y = Slice(x, " INTS(2, 1, -3) ", " INTS(2, 9, -1) ")", {"3,4"}},
    {"y = Slice(x, " INTS(1, -1) ", " INTS(1, 0) ", " INTS(1, 1) ", " INTS(1, -2) ")", {"2,6"}},
    {"y = Slice(x, " INTS(1, 2) ", " INTS(1, 1) ")", {"3"}},
    {"a, y, b = Split<axis=1>(x, " INTS(3, 1, 2, 1) ")", {"2,4"}},
    {"a, b = Split<num_outputs=2>(x)  y = Mul(a, b)", {"3,2"}},

    /* joins and rearrangements */
    {"y = Concat<axis=-1>(x, w, x, v)", {"2,1", "2,3", "2,0"}},
    {"y = Pad(x, " INTS(2, 1, 2) ", w, " INTS(1, -1) ")", {"2,3", ""}},
    PADDED("constant"), PADDED("edge"), PADDED("reflect"), PADDED("wrap"),
    {"y = Tile(x, " INTS(3, 2, 1, 3) ")", {"2,3,2"}},
    {"y = DepthToSpace<blocksize=2>(x)", {"1,8,1,2"}},
    {"y = DepthToSpace<blocksize=2, mode=\"CRD\">(x)", {"1,8,1,2"}},
    {"y = SpaceToDepth<blocksize=2>(x)", {"1,2,2,4"}},
    OF_ONE("Trilu"), {"y = Trilu<upper=0>(x, i64[] {-1})", {"2,3,3"}},

    /* gathers, scatters and searches */
    {"y = Gather<axis=1>(x, i64[2,2] {2, 0, -1, 2})", {"2,3"}},
    {"y = GatherElements(x, i64[2,2] {2, 0, -1, 1})", {"3,2"}},
    {"y = GatherND(x, i64[3,1] {1, 0, 1})", {"3,2"}},
    {"y = Scatter(x, i64[1,2] {2, 0}, w)", {"3,2", "1,2"}},
    {"y = ScatterND(x, i64[2,2] {1, 0, 2, 1}, w)", {"3,2", "2"}},
    SCATTERED("add"), SCATTERED("mean"), SCATTERED("mul"), SCATTERED("min"), SCATTERED("max"),
    {"y = OneHot(i64[3] {1, -1, 7}, i64[] {3}, x)", {"2"}},
    {"y = TopK<axis=0>(x, " INTS(1, 2) ")", {"4,2"}},
    {"y, i = TopK<largest=0>(x, " INTS(1, 2) ")", {"2,4"}},
    {"y = Compress<axis=1>(x, bool[3] {1, 0, 1})", {"2,3"}},
    {"y = Compress(x, bool[3] {0, 1, 1})", {"2,3"}},
    SCANNED("CumSum"), SCANNED("CumProd"),

    /* reductions */
    REDUCED("ReduceSum", "Neg"), REDUCED("ReduceMean", "Neg"), REDUCED("ReduceProd", "Neg"),
    REDUCED("ReduceMin", "Neg"), REDUCED("ReduceMax", "Neg"), REDUCED("ReduceL1", "Neg"),
    REDUCED("ReduceL2", "Neg"), REDUCED("ReduceSumSquare", "Neg"), REDUCED("ReduceLogSum", "Exp"),
    REDUCED("ReduceLogSumExp", "Neg"), {"y = GlobalAveragePool(x)", {"2,2,2,3"}},
    {"y = GlobalMaxPool(x)", {"2,2,2,3"}}, {"y = GlobalLpPool<p=3>(x)", {"2,2,3"}},

    /* lines and norms */
    ALONG_AXES("Softmax", ""), ALONG_AXES("LogSoftmax", ""), ALONG_AXES("LpNormalization", ""),
    ALONG_AXES("LpNormalization", ", p=1"), {"y = LRN<size=4, alpha=0.8>(x)", {"1,5,2"}},
    {"y = LayerNormalization(x, w, v)", {"2,2,4", "4", "4"}},
    {"y = LayerNormalization<axis=1>(x, w)", {"2,2,3", "2,1"}},
    {"n, m, s = LayerNormalization<stash_type=11>(x, w)  t = CastLike(s, n)  y = Mul(n, t)", {"2,4", "4"}},
    {"y = RMSNormalization(x, w)", {"2,4", "4"}},
    {"y = MeanVarianceNormalization(x)", {"2,2,1,3"}},
    {"s = Exp(w)  y = BatchNormalization(x, w, v, v, s)", {"2,3,2", "3", "3"}},
    {"y = InstanceNormalization(x, w, v)", {"2,2,4", "2", "2"}},
    {"y = GroupNormalization<num_groups=2>(x, w, v)", {"2,4,2", "4", "4"}},

    /* products, convolutions and pools, whose many forms are tested beside their kernels */
    {"y = MatMul(x, w)", {"2,2,3", "3,2"}}, {"y = Gemm<transB=1>(x, w, v)", {"2,3", "4,3", "4"}},
    {"y = Einsum<equation=\"bij,jk,k->ib\">(x, w, v)", {"2,2,3", "3,2", "2"}},
    {"y = Einsum<equation=\"ii->i\">(x)", {"3,3"}},
    {"y = Attention<is_causal=1>(x, w, v)", {"1,2,3,2", "1,2,3,2", "1,2,3,2"}},
    {"y = RotaryEmbedding(x, w, v)", {"1,2,3,4", "1,3,2", "1,3,2"}},
    {"y = Conv(x, w, v)", {"1,2,4", "3,2,2", "3"}}, {"y = ConvTranspose(x, w, v)", {"1,2,3", "2,3,2", "3"}},
    {"y = MaxPool<kernel_shape=[2]>(x)", {"1,2,4"}}, {"y = AveragePool<kernel_shape=[2]>(x)", {"1,2,4"}},
    {"y = LpPool<kernel_shape=[2]>(x)", {"1,2,4"}},

    /* sampling */
    RESIZED("mode=\"nearest\""), RESIZED("mode=\"linear\", antialias=1"),
    RESIZED("mode=\"cubic\", coordinate_transformation_mode=\"align_corners\""),
    RESIZED("mode=\"linear\", coordinate_transformation_mode=\"tf_crop_and_resize\""),
    {"y = Upsample(x, f32[2] {1, 2})", {"2,3"}},
    SAMPLED("mode=\"linear\""), SAMPLED("mode=\"nearest\""), SAMPLED("mode=\"cubic\""),
    SAMPLED("padding_mode=\"border\", align_corners=1"), SAMPLED("padding_mode=\"reflection\""),
    SAMPLED("mode=\"cubic\", padding_mode=\"reflection\", align_corners=1"),
    {"y = GridSample(x, w)", {"1,1,2,2,3", "1,1,2,1,3"}},
    ALIGNED("mode=\"avg\""), ALIGNED("mode=\"max\", sampling_ratio=2"),

    /* images */
    {"y = AffineGrid(x, " INTS(4, 2, 1, 2, 3) ")", {"2,2,3"}},
    {"y = CenterCropPad(x, " INTS(2, 5, 1) ")", {"2,4"}},
    {"y = Col2Im<pads=[1, 0, 0, 0]>(x, " INTS(2, 2, 3) ", " INTS(2, 2, 2) ")", {"1,8,4"}},
    {"y = DeformConv<pads=[0, 1, 0, 0]>(x, w, v)", {"1,2,2,2", "2,2,1,2", "1,4,2,2"}},
    {"y = MaxUnpool<kernel_shape=[2], strides=[2]>(x, i64[1,1,2] {1, 2})", {"1,1,2"}},
    {FLOATS(r, "2,5", 0, 0, 0, 2, 1, 0, 2, 1, 6, 1) "y = MaxRoiPool<pooled_shape=[1, 2]>(x, r)", {"1,2,2,3"}},

    /* steps in time, and others */
    {"y = ReverseSequence(x, " INTS(2, 3, 1) ")", {"4,2"}},
    {"y = TensorScatter<mode=\"circular\">(x, w, " INTS(2, 2, 0) ")", {"2,3,1", "2,2,1"}},
    {"k = Reshape(w, " INTS(3, 2, 1, 3) ")  a, s = CausalConvWithState<activation=\"silu\">(x, k, _, v)"
     "  y = Concat<axis=2>(a, s)", {"1,2,3", "6", "1,2,2"}},
    {"y, s = LinearAttention<q_num_heads=2, kv_num_heads=1, update_rule=\"gated\">(x, w, v, _, w)",
     {"2,3,4", "2,3,2", "2,3,1"}},
    {"o, s, a = LinearAttention<q_num_heads=1, kv_num_heads=1, v_num_heads=2>(x, x, w, v, x, x)"
     "  y = Add(a, s)", {"1,3,2", "1,3,4", "1,2,2,2"}},
    {"y = GroupedMatMul(x, w, i64[2,2] {2, 0, 0, 0}, v)", {"2,3", "3,3,2", "3,2"}},
    {"y = \"ai.onnx.preview\".FlexAttention<score_mod=graph (s) { t = Tanh(s)  return t }>(x, w, v)",
     {"1,2,2,3", "1,1,3,3", "1,1,3,2"}},
    {"y = Det(x)", {"2,3,3"}}, {"y = Unique(x)", {"2,3"}}, ALONG_AXES("LogCumSumExp", ""),

    /* signals */
    {"y = DFT(x)", {"2,5,1"}}, {"y = DFT<inverse=1>(x, i32[] {4}, i64[] {0})", {"3,2,2"}},
    {"y = DFT<onesided=1>(x, i64[] {4})", {"6,1"}}, {"y = DFT<onesided=1, inverse=1>(x)", {"2,3,2"}},
    {"y = DFT<onesided=1, inverse=1>(x, i64[] {5}, i64[] {-3})", {"4,2,2"}},
    {"y = STFT(x, i64[] {2}, w)", {"2,7,1", "4"}},
    {"y = STFT<onesided=0>(x, i32[] {1}, _, i32[] {3})", {"1,5,2"}},

    /* losses and control */
    LOSSES("NegativeLogLikelihoodLoss"), LOSSES("SoftmaxCrossEntropyLoss"),
    {"a, b = SoftmaxCrossEntropyLoss(x, " INTS(2, 1, 0) ")  y = Mul(a, b)", {"2,3"}},
    BRANCHED("Equal"), BRANCHED("Less"),
};
// clang-format on

#endif
