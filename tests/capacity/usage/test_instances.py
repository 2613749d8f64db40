from tests.capacity.usage.files import T, rows


def starts(samples):
    return [None if run.started_at is None else run.started_at - T for run in samples.runs]


def test_without_instances_each_node_is_one(samples):
    read = samples(rows([0, 0, 60, 60], node=["a", "b", "a", "b"]))
    assert [run.node for run in read.runs] == ["a", "b"]
    assert read.run.tolist() == [0, 0, 1, 1]


def test_one_instance_name_on_two_nodes_is_two_runs(samples):
    assert len({run.key for run in samples(rows([0, 0], instance="0", node=["a", "b"])).runs}) == 2


def test_names_cannot_collide_in_a_key(samples):
    assert len({run.key for run in samples(rows([0, 0], instance=["a|b", "a"], node=["c", "b|c"])).runs}) == 2


def test_a_late_instance_started_there_but_a_staggered_one_did_not(samples):
    assert starts(samples(rows([0, 60, 45, 105, 120, 180], instance=list("aabbcc")))) == [None, None, 120]


def test_an_instance_that_lost_its_first_row_did_not_start_there(samples):
    assert starts(samples(rows([0, 60, 62, 122], instance=list("aabb")))) == [None, None]


def test_each_workload_begins_with_its_own_data(read):
    assert [starts(each.samples) for each in read(rows([0, 9000], workload=["a", "b"]))] == [[None], [None]]


def test_another_start_is_another_run(samples):
    assert starts(samples(rows([0, 60, 120], instance="a", started_at=[T - 900, T - 900, T + 110]))) == [-900, 110]


def test_a_new_version_of_an_instance_is_a_start(samples):
    read = samples(rows([0, 60, 120, 180], instance="a", version=["1", "1", "2", "2"]))
    assert [run.version for run in read.runs] == ["1", "2"]
    assert starts(read) == [None, 120]


def test_a_new_version_keeps_a_stated_start(samples):
    read = samples(rows([0, 60], instance="a", version=["1", "2"], started_at=T - 900))
    assert [run.version for run in read.runs] == ["1", "2"]
    assert starts(read) == [-900, -900]


def test_labels_on_only_some_rows_invent_no_restart(samples):
    sparse = {"node": [None, "n", None], "version": ["1", None, None], "started_at": [None, T - 900, None]}
    (run,) = samples(rows([0, 60, 120], instance="a", **sparse)).runs
    assert (run.node, run.version, run.started_at) == ("n", "1", T - 900)


def test_rows_before_a_stated_start_are_an_earlier_run(samples):
    assert starts(samples(rows([0, 60, 120], instance="a", started_at=[None, None, T + 100]))) == [None, 100]
