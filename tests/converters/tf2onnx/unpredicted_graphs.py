"""Models that a scan leaves open, named `unpredicted_*`, and their ordinary twins. Imported beside graphs.py."""

import tensorflow as tf
from graphs import branch, call, fed, flag, functional, graph, index, ones, repeat, saved, switches, unranked


def reshaping_loop(step):
    loose = tf.TensorShape([]), tf.TensorShape([None])
    return tf.while_loop(lambda i, _: i < 2, lambda i, x: (i + 1, step(x)), (0, fed(2)), shape_invariants=loose)[1]


def decided(other_side):
    x = fed(2, 2)
    return tf.cond(ones() > 0, lambda: x + 1, lambda: other_side(x))


def nested_loops():
    return repeat(lambda _, x: repeat(lambda _, y: tf.tanh(y), x), fed(2))


def unranked_rows():
    row = unranked()
    return repeat(lambda i, rows: rows.write(i, -row), tf.TensorArray(tf.float32, 3)).stack()


def loop_in_branch():
    return branch(flag(), fed(2), lambda x: repeat(lambda _, y: -y, x))


for prefix, form in (("tf1", switches), ("lowered", lambda build: build)):
    graph(f"unpredicted_{prefix}_nested_loops", form(nested_loops))
    graph(f"unpredicted_{prefix}_unranked_loop", form(lambda: repeat(lambda _, x: tf.tanh(x), unranked())))
    graph(f"unpredicted_{prefix}_growing_loop", form(lambda: reshaping_loop(lambda x: tf.concat([x, x], 0))))
    graph(f"unpredicted_{prefix}_unranked_branch", form(lambda: branch(flag(), unranked(), tf.exp)))
    graph(f"unpredicted_{prefix}_decided_uneven_branch", form(lambda: decided(tf.reduce_sum)))
    graph(f"{prefix}_decided_even_branch", form(lambda: decided(tf.exp)))
    graph(f"{prefix}_loops_in_a_row", form(lambda: repeat(lambda _, x: -x, repeat(lambda _, x: tf.tanh(x), fed(2)))))
    graph(f"{prefix}_steady_loop", form(lambda: reshaping_loop(tf.tanh)))
    graph(f"{prefix}_loop_in_branch", form(loop_in_branch))
graph("unpredicted_tf1_unranked_rows", switches(unranked_rows))
graph("tf1_maps_in_a_row", switches(lambda: tf.map_fn(tf.exp, tf.map_fn(tf.tanh, fed(3, 2)))))
graph("unpredicted_loop_in_functional_loop", functional(nested_loops))
graph("unpredicted_loop_in_functional_branch", functional(loop_in_branch))
graph("unpredicted_bfloat16_power", lambda: tf.cast(fed(2), tf.bfloat16) ** 3.0)
graph("unpredicted_bfloat16_rows", lambda: tf.gather(tf.cast(ones(3, 2), tf.bfloat16), index(2)))


def with_kernel(name, forward):
    saved(name, forward, lambda: tf.Variable(ones(1, 1, 2, 2)), (None, 3, 3, 2))


def if_positive(x, step):
    return branch(tf.reduce_sum(x) > 0, x, step)


def convolve(x, kernel):
    return tf.nn.conv2d(x, kernel, 1, "SAME")


with_kernel(
    "unpredicted_kernel_in_branch", lambda k, x: if_positive(x, lambda y: call(lambda z: convolve(z, 2 * k), y))
)
with_kernel(
    "unpredicted_kernel_in_inner_loop", lambda k, x: if_positive(x, lambda y: repeat(lambda _, z: convolve(z, k), y))
)
with_kernel("kernel_read_before_branch", lambda k, x: (read := 2 * k, if_positive(x, lambda y: convolve(y, read)))[1])
saved("nested_loops", lambda _, x: repeat(lambda _, y: repeat(lambda _, z: tf.tanh(z), y), x))
