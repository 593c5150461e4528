def test_shell_names_the_shell_that_runs_the_command_and_not_the_accounts(bench, monkeypatch):
    monkeypatch.setenv("SHELL", "/usr/sbin/nologin")
    bench.perform("command", run='"$SHELL" -c "echo $SHELL" > seen')
    bench.perform("command", run='echo "$0 $SHELL" >> seen', env={"SHELL": "/bin/bash"})
    assert (bench.folder / "seen").read_text() == "/bin/sh\n/bin/bash /bin/bash\n"
