"""`tailrace doctor`. Its SQL is judged by running it, and then the job."""

from command import location

from tailrace.sandbox.postgres import free_port


def troubles(cli, *arguments, status=6):
    findings = cli.json("doctor", *arguments, status=status)["findings"]
    return [finding for finding in findings if finding["status"] != "ok"]


def mend(database, findings):
    for finding in findings:
        for statement in finding["sql"]:
            database.execute(statement)
    return [finding["check"] for finding in findings]


def test_its_statements_take_a_new_role_to_a_running_stream(cli, db):
    db.execute("""
        CREATE SCHEMA "My S";
        CREATE TABLE "My S".t (id int, ds int) PARTITION BY LIST (ds);
        CREATE UNLOGGED TABLE "My S".a PARTITION OF "My S".t FOR VALUES IN (1);
        CREATE TABLE "My S".b PARTITION OF "My S".t FOR VALUES IN (2);
        INSERT INTO "My S".t VALUES (1, 1)""")
    role = db.create_role()
    table = location(db, '"My S".t', **role)
    assert mend(db, troubles(cli, table)) == ["table", "replication"]
    assert mend(db, troubles(cli, table)) == [
        "privileges",
        "logging",
        "publication",
        "replica identity",
    ]
    assert troubles(cli, f"{table}?publication.name=tailrace", status=0) == []
    stream = db.read('"My S".t', extra_options={"publication.name": "tailrace"}, **role)
    assert stream.take(1) == [{"id": 1, "ds": 1}]


def test_it_lists_every_setting_that_is_wrong(cli, own_server):
    db = own_server(wal_level="replica", max_replication_slots="1")
    assert troubles(cli, location(db, "items"), "--for", "scan", status=0) == []
    output = cli("doctor", location(db, "items"), status=6).stdout
    assert "ALTER SYSTEM SET wal_level = logical;\n" in output
    assert "ALTER SYSTEM SET max_replication_slots = 2;\n" in output


def test_a_key_as_the_identity_is_a_warning_unless_old_rows_are_asked_for(cli, db):
    db.execute("ALTER TABLE items REPLICA IDENTITY DEFAULT")
    items = location(db, "items")
    assert [finding["status"] for finding in troubles(cli, items, status=0)] == ["warning"]
    assert mend(db, troubles(cli, f"{items}?binlog_change_log_mode=ALL")) == ["replica identity"]
    assert troubles(cli, items, status=0) == []


def test_it_lists_leftovers_and_spares_what_is_in_use_or_not_its_own(cli, db):
    flink, stopped = "tailrace_flink_orders", "tailrace_0123456789abcdef"
    for name in (flink, stopped, "tailrace_flink_lone", "tailrace_tmp_0123456789abcdef", "theirs"):
        db.execute(f"CREATE PUBLICATION {name} FOR TABLE items")
    for name in (flink, stopped, "theirs"):
        db.execute("SELECT pg_create_logical_replication_slot(%s, 'pgoutput')", [name])
    found = troubles(cli, location(db, "items"), status=0)
    ours = [one for one in found if "of the database" not in one["detail"]]
    assert mend(db, ours) == ["leftovers"] * 5
    assert sum("a Flink job" in finding["detail"] for finding in ours) == 2
    assert (db.slots(), db.publications()) == (["theirs"], ["theirs"])

    db.follow_live()
    details = [one["detail"] for one in troubles(cli, location(db, "items"), status=0)]
    assert not any("tailrace_tmp_" in detail for detail in details)


def test_a_writers_privileges(cli, db):
    role = db.create_role()
    db.execute(f"GRANT SELECT, INSERT (id, qty) ON items TO {role['username']}")
    [finding] = troubles(cli, location(db, "items", **role), "--for", "write")
    assert finding["sql"] == [f'GRANT UPDATE, DELETE ON "public"."items" TO "{role["username"]}"']


def test_a_login_that_fails_is_the_only_finding(cli, db):
    for wrong in ({"password": "hush"}, {"endpoint": f"127.0.0.1:{free_port()}"}):
        [finding] = cli.json("doctor", location(db, "items", **wrong), status=6)["findings"]
        assert (finding["check"], finding["status"]) == ("login", "failed")
        assert "hush" not in finding["detail"]


def test_hologres_is_told_to_turn_its_binlog_on(cli, holo):
    holo.execute("CREATE TABLE quiet (id int PRIMARY KEY)")
    assert mend(holo, troubles(cli, location(holo, "quiet"))) == ["binlog"]
    assert troubles(cli, location(holo, "quiet"), status=0) == []


def test_maxcompute_is_asked_for_a_download(cli, odps, project):
    assert troubles(cli, f"{project}/t", status=0) == []
    odps.faults.fail("download.create", "NoPermission")
    assert [finding["check"] for finding in troubles(cli, f"{project}/t")] == ["tunnel"]
