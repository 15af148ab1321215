"""What `verify --script` concludes from a script's numbers, and from its use of the GPU."""

from textwrap import dedent

import pytest
from support import causes
from user_scripts import ASKS, USES, verify_script

STATUS = {"passed": 0, "unsure": 3, "wrong": 1, "error": 1}
AGREES = "print('accuracy 0.75')\n"


def result_of(folder, script):
    answer = verify_script(folder, USES + script)
    check = answer["checks"][-1]
    assert answer["exit"] == STATUS[check["result"]]
    return check["result"], check["detail"], causes(answer)


@pytest.mark.parametrize(
    ("script", "result", "cause"),
    [
        ("print('loss', 0.5001 if gpu else 0.5, f'{random.random():.3f}s')", "passed", None),
        ("print('loss', 0.5); print('GPUs:', +gpu)", "passed", None),
        ("print('loss', 'nan' if gpu else random.random())", "wrong", "script-results-differ"),
        ("open('out.csv', 'w').write('0,0' if gpu else '3.5,2')", "wrong", "script-results-differ"),
        ("print('loss', 0.55 if gpu else 0.5)", "unsure", "verification-failed"),
        ("print('loss', random.random() + 9 * gpu)", "unsure", "verification-failed"),
        ("for n in range(99): print(n, 0.1 if gpu else 0.95)", "wrong", "script-results-differ"),
        (
            "print('device', +gpu, 'loss', 'nan' if gpu else 0.5, file=sys.stderr)",
            "wrong",
            "script-results-differ",
        ),
        (
            "print(f'\\r{9 + 90 * gpu}/99 loss 2.5' * (1 + gpu) + '\\r99/99 loss .5')",
            "passed",
            None,
        ),
        ("print('Time (s):', 3.0 - 2 * gpu, 'loss', 0.5)", "passed", None),
        ("print(0.5, [1, 0, 1, +gpu])", "unsure", "verification-failed"),
        ("print('loss 0.5\\n' * (9 - gpu))", "unsure", "verification-failed"),
        ("print('epoch 1/1, step 7: loss nan')", "unsure", "verification-failed"),
        ("os.mkdir('out')", "unsure", "verification-failed"),
        ("print('done')", "unsure", "verification-failed"),
        ("assert gpu", "unsure", "verification-failed"),
        ("assert not gpu, 'CUDA out of memory.'", "error", "out-of-memory"),
    ],
)
def test_a_script_is_run_both_ways(tmp_path, script, result, cause):
    assert result_of(tmp_path, script)[::2] == (result, [cause] if cause else [])


@pytest.mark.parametrize(
    ("line", "cpu", "gpu", "result"),
    [
        ("sentiment loss {}", 0.5, "nan", "wrong"),
        ("second_moment {}", 0.5, 7.5, "wrong"),
        ("time_series_loss={}", 0.5, "inf", "wrong"),
        ("runtime_error_rate: {}", 0.5, 7.5, "wrong"),
        ("estimate {}", 0.5, 7.5, "wrong"),
        ("time_series_metric {}", 0.5, 7.5, "unsure"),
        ("time step 3: {}", 0.25, 7.5, "unsure"),
        ("wind_speed {}", 3.25, 70.5, "unsure"),
        ("time {}", 0.5, "nan", "wrong"),
        ("throughput {} it/s", 0.5, "inf", "unsure"),
        ("max {} min 0.1", 3.5, 90.5, "wrong"),
        ("loss {} train/steps 5", 0.5, 7.5, "wrong"),
        ("12:00:01,{},0.25", 0.5, 7.5, "wrong"),
        ("correct {}/100", 97, 3, "wrong"),
        ("on this device, correct: {}", 9, 0, "wrong"),
        ("WARNING:root:loss {}", 0.5, 7.5, "wrong"),
        ("100%|###| 9/9 [00:01<00:00, 9.1it/s, loss={}]", 0.5, 7.5, "wrong"),
        ("\rloss {}\rdone", 0.5, "nan", "unsure"),
        ("W0101 op.cc:12] loss {}", 0.5, "nan", "unsure"),
        ("bound {}", "inf", "nan", "wrong"),
        ("bound {}", "inf", 0.5, "unsure"),
        ("{}", "", "loss is NaN, stopping", "unsure"),
        ("{}", "", "retried with loss 7.5", "unsure"),
        ("{}", "correct 97", "correct None", "unsure"),
        ('{{"loss": {}}}', 0.5, "Infinity", "wrong"),
        ("[INFO] 1000 {}", 0.5, 7.5, "wrong"),
        ("1000" + " {0}" * 20, 0.5, 7.5, "wrong"),
    ],
)
def test_no_filter_hides_a_wrong_number(tmp_path, line, cpu, gpu, result):
    script = f"print({line.format(gpu)!r} if gpu else {line.format(cpu)!r})"
    assert result_of(tmp_path, AGREES + script)[0] == result


def test_timings_and_devices_are_no_results(tmp_path):
    lines = """
        Training time: {t}
        epoch_time={t} time/step={t} trainTime {t}
        Time taken for epoch 3: {t}
        time on GPU 0: {t}
        Tokenizing took {t}
        shuffle_time {t}, time_shuffle {t}
        times: [{t}, {t}]
        latency_p50 {t}, throughput {t}, samples/sec: {t}
        'train_runtime': {t}, 'train_samples_per_second': {t}
        finished in {t} seconds, at {t} images/s and {t} ms/step
        9/9 - {n}s {n}ms/step - loss: 0.25
        2026-01-0{n} 12:0{n}:1{n},12{n} INFO loss 0.25
        I0101 12:00:0{n}.123456 14{n}0 train.py:7] loss 0.25
        100%|###| 9/9 [00:0{n}<00:00, {t}it/s, loss=0.25]
        peak memory {t} MB, GPU memory allocated: {n}000
        {device} loss 0.25
        Num GPUs Available: {gpus}
        step,time,loss
        1,{t},0.25
    """
    script = f"""
print({dedent(lines)!r}.format(t=random.uniform(1, 2) * (1 if gpu else 9), n=2 + 5 * gpu, gpus=+gpu,
                       device="cuda:0" if gpu else "cpu"))
if gpu:
    print("Using NVIDIA GeForce RTX 3090, CUDA 12.4")
    print("train.py:3: UserWarning: deprecated in 2.1", file=sys.stderr)
else:
    print("Traceback (most recent call last):\\n  File python3.11/a.py, line 7", file=sys.stderr)
    print("RuntimeError: error 100", file=sys.stderr)
"""
    assert result_of(tmp_path, script) == ("passed", "", [])


SAVES = """
import numpy
def save(path, text):
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "w") as file:
        file.write(text)
values = numpy.array([1, 2, 0 if gpu else 3])
"""


@pytest.mark.parametrize(
    ("script", "where"),
    [
        ("numpy.save('image', values.astype('f4'))", "./image.npy"),
        ("numpy.save('image', values.astype('f2'))", "./image.npy"),
        ("numpy.save('image', values.astype('>i2'))", "./image.npy"),
        ("numpy.savez_compressed('all', image=values.astype('u1'))", "image.npy of ./all.npz"),
        ("save('a/b/c/d/e/f.txt', str(values))", './a/b/c/d/e/f.txt "#"'),
        ("save(f'2031-01-01/09-30-0{+gpu}/a.csv', str(values))", './<time>/a.csv "#"'),
        ("save('./train.log', str(values))", './train.log "#"'),
    ],
)
def test_what_is_saved_is_compared(tmp_path, script, where):
    detail = f"0 on the GPU and 3 on the CPU, in {where}"
    assert result_of(tmp_path, SAVES + AGREES + script)[:2] == ("wrong", detail)


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        (
            "print(('.' * 999 + '\\n') * (0 if gpu else 9000), 'loss 9.5' * (not gpu))",
            "prints more",
        ),
        ("f = open('big.txt', 'w'); f.write(' ' * 9999); f.truncate(300_000_000)", "exceed 200 MB"),
        ("import numpy; numpy.save('all', {'loss': 0.5})", "no plain array"),
    ],
)
def test_what_was_not_read_is_not_passed(tmp_path, script, reason):
    result, detail, _ = result_of(tmp_path, AGREES + script)
    assert (result, reason in detail) == ("unsure", True), detail


def test_a_checkpoint_is_named_as_not_compared(tmp_path):
    answer = verify_script(tmp_path, USES + AGREES + "open('m.pt', 'wb').write(bytes(9))")
    assert answer["passed"]
    assert answer["findings"][-1]["evidence"][0].endswith("nor NumPy arrays: ./m.pt")


@pytest.mark.parametrize("script", ["", ASKS], ids=["plain", "asks"])
def test_a_script_that_leaves_the_gpu_alone_does_not_pass(tmp_path, script):
    answer = verify_script(tmp_path, script + AGREES)
    assert (answer["exit"], causes(answer)) == (3, ["script-did-not-use-gpu"])


@pytest.mark.parametrize(
    "script",
    [
        "compute(); os._exit(0)",
        "import threading; threading.Thread(target=compute).start()",
        "import multiprocessing as m; m.get_context('fork').Process(target=compute).start()",
        "import multiprocessing as m\nwith m.get_context('fork').Pool(1) as it: it.apply(compute)",
        f"import subprocess; subprocess.run([sys.executable, '-c', {USES!r}], capture_output=True)",
        "if not os.fork(): compute(); os.system('sleep 1; kill -9 $PPID')\nos.wait()",
    ],
    ids=["abrupt", "thread", "fork", "pool", "program", "killed"],
)
def test_use_is_seen_in_any_of_its_processes(tmp_path, script):
    answer = verify_script(tmp_path, ASKS + "print('sum 0.5', flush=True)\n" + script)
    assert (answer["exit"], causes(answer)) == (0, [])


def test_a_script_that_unhides_the_gpu_has_no_cpu_run(tmp_path):
    script = "import os; os.environ['CUDA_VISIBLE_DEVICES'] = '0'" + USES + AGREES
    answer = verify_script(tmp_path, script)
    assert answer["exit"] == 3
    assert "although it was hidden" in answer["findings"][0]["summary"]


def test_the_users_own_sitecustomize_still_runs(tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text("LOSS = 0.5")
    script = USES + "import sitecustomize; print(sitecustomize.LOSS)"
    assert verify_script(tmp_path, script, PYTHONPATH=tmp_path / "site")["passed"]


@pytest.mark.parametrize(
    ("peak", "status", "evidence"),
    [("512", 0, ""), ("0", 3, "put no tensor there"), ("1 // 0", 3, "This PyTorch does not say")],
)
def test_a_package_is_judged_by_the_memory_that_it_took(tmp_path, peak, status, evidence):
    (tmp_path / "torch.py").write_text(
        "class cuda:\n"
        "    _initialized = True\n"
        "    device_count = lambda: 1\n"
        f"    max_memory_allocated = lambda _: {peak}\n"
    )
    answer = verify_script(tmp_path, "import torch\n" + USES + AGREES)
    assert answer["exit"] == status
    assert evidence in str(answer["findings"])
