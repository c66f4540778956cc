"""Weights as variables, and the memory and the progress of a large import."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from import_helpers import DEVICES, assert_agrees, assert_same, import_folder, normal, trace

import sporadic
from sporadic import ops

WORDS = np.array([[b"red", b"hat", b""], [b"odd", b"red", b"red"]], object)


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """A Keras model, and the folder of its export."""
    layers, folder = keras.layers, tmp_path_factory.mktemp("model")
    keras.utils.set_random_seed(0)
    model = keras.Sequential(
        [
            keras.Input([3], dtype="string", name="words"),
            layers.StringLookup(vocabulary=["red", "hat"], mask_token=""),
            layers.Embedding(4, 4, "he_normal", name="words_table"),
            layers.Conv1D(3, 2, activation="gelu", name="pairs"),
            layers.LayerNormalization(name="scaled"),
            layers.GlobalAveragePooling1D(),
            layers.BatchNormalization(name="norm"),
            layers.Dropout(0.5),
            layers.Dense(1, name="head"),
        ],
        name="model",
    )
    model.export(folder, verbose=False)
    return model, folder


def test_weights_are_variables_that_take_new_values(exported):
    model, folder = exported
    graph = import_folder(folder, "--trainable")
    weights = {w.path: w for w in model.weights}
    assert "model/norm/moving_mean" in weights
    assert graph.variables.keys() == weights.keys()  # The vocabulary stays constant.

    session = sporadic.Session(graph)
    for weight in weights.values():
        weight.assign(abs(normal(*weight.shape)))
    session.set_state({name: weight.numpy() for name, weight in weights.items()})
    assert_same(session.run({"words": WORDS})["output_0"], model(tf.constant(WORDS)).numpy())


def test_what_tensorflow_does_not_train_has_no_gradient(exported):
    graph = import_folder(exported[1], "--trainable")
    with pytest.raises(sporadic.Error, match='no gradient for "model/norm/moving_mean"'):
        sporadic.gradients(graph.outputs["output_0"], [graph.variables["model/norm/moving_mean"]])


@pytest.mark.parametrize("use_resource", [True, False])
def test_only_the_trainable_variables_of_tensorflow_1_have_gradients(tmp_path, use_resource):
    v1 = tf.compat.v1
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [])
        scale = v1.Variable(2.0, name="scale", use_resource=use_resource)
        mean = v1.Variable(3.0, name="mean", use_resource=use_resource, trainable=False)
        other_kind = v1.Variable(4.0, name="bias", use_resource=not use_resource)
        session.run(v1.global_variables_initializer())
        outputs = {"y": (x - mean) * scale + other_kind}
        v1.saved_model.simple_save(session, str(tmp_path / "model"), {"x": x}, outputs)

    graph = import_folder(tmp_path / "model", "--trainable")
    y, variables = graph.outputs["y"], graph.variables
    with pytest.raises(sporadic.Error, match='no gradient for "mean"'):
        sporadic.gradients(y, [variables["mean"]])
    graph.output("slope", sporadic.gradients(y, [variables["scale"], variables["bias"]])[0])
    assert sporadic.Session(graph).run({"x": np.float32(10)})["slope"] == 7


@pytest.mark.parametrize("device", DEVICES)
def test_a_step_follows_tensorflows_gradients(exported, device):
    saved = tf.saved_model.load(str(exported[1]))
    trained = saved.trainable_variables
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(saved.serve(WORDS) ** 2)
    names = [v.name.removesuffix(":0") for v in trained]
    steps = map(tf.convert_to_tensor, tape.gradient(loss, trained))

    graph = import_folder(exported[1], "--trainable")
    score = graph.outputs["output_0"]
    variables = [graph.variables[name] for name in names]
    sporadic.minimize(ops.ReduceSum(score * score), variables, sporadic.Sgd(0.1))
    session = sporadic.Session(graph, device)
    before = session.state()
    session.run({"words": WORDS})
    moved = {
        name: (v - 0.1 * step).numpy() for name, v, step in zip(names, trained, steps, strict=True)
    }
    for name, value in session.state().items():
        assert_same(value, (before | moved)[name])


def test_a_weight_that_a_loop_reads_is_one_variable():
    weight = tf.Variable(2.0, name="factor")
    traced = trace(lambda x: tf.map_fn(lambda y: y * weight, x) + weight, tf.TensorSpec([None]))
    session = sporadic.Session(sporadic.from_tensorflow(traced, trainable=True))
    assert session.state() == {"factor": 2}
    session.set_state({"factor": 3.0})
    assert session.run({"x": [1.0, 2.0]})["output_0"].tolist() == [6, 9]


def test_a_large_import_holds_one_more_copy_and_shows_progress(run_python):
    program = """
        import logging, os, resource, sys
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        import sporadic, tensorflow as tf

        table = tf.Variable(tf.ones([1_000_000, 64]))
        lookup = tf.function(lambda ids: tf.gather(table, ids), autograph=False)
        traced = lookup.get_concrete_function(tf.TensorSpec([None], tf.int32))
        traced(tf.range(2))  # From now on, TensorFlow would copy the table for each reader.
        logging.getLogger("sporadic").setLevel(logging.INFO)
        logging.getLogger("sporadic").addHandler(logging.StreamHandler(sys.stdout))
        held = int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize()
        for trainable in (False, True):
            sporadic.from_tensorflow(traced, trainable=trainable)
        # getrusage would count the peak of the parent process too.
        peak = int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024
        print((peak - held) / 256e6)
    """
    *said, copies = run_python(program).splitlines()
    assert said == 2 * [
        "found 256 MB of weights",
        "making the graph",
        "comparing the graph with TensorFlow",
        "the graph agrees with TensorFlow on made-up inputs",
    ]
    assert float(copies) < 1.25


def test_a_custom_gradient_is_refused_unless_it_is_the_true_one():
    v, spec = tf.Variable([1.0, -2.0]), tf.TensorSpec([2])
    reverse = tf.custom_gradient(lambda x: (tf.identity(x), lambda d: -d))
    sporadic.from_tensorflow(trace(lambda x: tf.nn.silu(x * v), spec), trainable=True)
    sporadic.from_tensorflow(traced := trace(lambda x: reverse(x * v), spec))
    with pytest.raises(sporadic.Error, match="a custom gradient is not supported in training"):
        sporadic.from_tensorflow(traced, trainable=True)


def test_a_function_with_a_branch_imports_after_training():
    v, x = tf.Variable(2.0), tf.constant([1.0, 2.0])
    traced = trace(lambda x: tf.cond(x[0] > 0, lambda: tf.tanh(x * v) * v, lambda: x + v), x)
    with tf.GradientTape() as tape:
        y = traced(x)
    tape.gradient(y, v)
    assert_agrees(sporadic.from_tensorflow(traced), traced, [(x,), (-x,)])


@pytest.mark.parametrize("function", [tf.math.xlogy, tf.math.xdivy])
def test_a_factor_of_zero_hides_the_slope_of_the_other(function):
    v, x = tf.Variable([0.0, 2.0], name="v"), tf.constant([0.0, 3.0])
    graph = sporadic.from_tensorflow(trace(lambda x: function(x, v), x), trainable=True)
    graph.output("slope", sporadic.gradients(graph.outputs["output_0"], [graph.variables["v"]])[0])
    slope = sporadic.Session(graph).run({"x": x.numpy()})["slope"]
    assert slope.tolist() == [0, 1.5 if function is tf.math.xlogy else -0.75]
