"""A planted key reaches no command, request, output or stored file."""

import json
import re
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scripted import bash, call, finish

from soloncode.workspace.output import Collector, MaskedStream
from soloncode.workspace.project import find_project
from soloncode.workspace.secrets import Secrets, is_secret

pytest_plugins = ["attempts"]
KEY = "planted-0123456789-value"
# Put together here, so that no scanner takes this file for a leak.
GITHUB = "ghp" + "_" + "a1B2" * 9
KEY_LINES = ["MIIEvQ" + "Ab1+" * 14 + "zz", "n" + "Cd2/" * 15 + "zzz", "Zm9vYmFy12=="]
PEM = "\n".join(
    ["-----BEGIN RSA PRIVATE " + "KEY-----", *KEY_LINES, "-----END RSA PRIVATE " + "KEY-----", ""]
)


def test_names():
    secret = "OPENAI_API_KEY GH_TOKEN PGPASSWORD MYSQL_PWD AWS_SECRET_ACCESS_KEY npm_config__authToken KEY2"
    plain = "PWD OLDPWD TOKENIZERS_PARALLELISM MAX_TOKENS SSH_AUTH_SOCK GIT_CONFIG_KEY_0 GIT_AUTHOR_NAME"
    secret += " NPM_AUTH DOCKER_AUTH_CONFIG SLACK_WEBHOOK_URL AUTH_TOKEN_URL"
    plain += " AUTH_URL AUTH_USER_MODEL FIREBASE_AUTH_DOMAIN"
    assert [name for name in f"{secret} {plain}".split() if is_secret(name)] == secret.split()


def test_what_is_masked(tmp_path):
    pem = "-----BEGIN KEY-----\n" + "A1" * 20 + "\n-----END KEY-----\n"
    environ = {"A_KEY": "short", "DB_PASSWORD": "postgres", "KEY_FILE": str(tmp_path), "B_KEY": pem}
    secrets = Secrets(environ | {"PROXY": "http://me:proxy-pass@host", "C_TOKEN": f"{KEY}\n"})
    text = f"short postgres {tmp_path} {'A1' * 20} proxy-pass {KEY}"
    assert secrets.mask(text) == f"short postgres {tmp_path} [masked:B_KEY] [masked:PROXY] [masked:C_TOKEN]"
    assert secrets.withheld == {*environ, "C_TOKEN"}


@given(
    st.lists(st.sampled_from([KEY, KEY + "-longer", KEY[:9], "ключ-пароль", "\n", "x" * 40])),
    st.integers(1, 50),
)
def test_masking_does_not_depend_on_chunks(pieces, size):
    secrets = Secrets({"A_KEY": KEY, "B_KEY": KEY + "-longer", "C_KEY": "ключ-пароль"})
    data, collector = "".join(pieces).encode(), Collector(secrets, 30_000, "unused")
    for start in range(0, len(data), size):
        collector.feed(data[start : start + size])
    assert collector.finish() == (secrets.mask(data.decode()), None)


@settings(max_examples=8)
@given(st.permutations([KEY, PEM, GITHUB, "mysql://me:pw1@db", "é" * 70, "x"]), st.integers(9_000, 70_000))
def test_a_long_stream_is_masked_as_the_whole_would_be(pieces, size):
    secrets = Secrets({"A_KEY": KEY})
    data, stream = (" ".join([*pieces, ""]) * 1200).encode(), MaskedStream(secrets)
    given = [stream.feed(data[start : start + size]) for start in range(0, len(data), size)]
    assert any(given) and "".join([*given, stream.finish()]) == secrets.mask(data.decode())


@pytest.mark.parametrize("output", ["text", "stream-json"])
def test_a_planted_key_appears_nowhere(solon, model, output):
    solon.write("leak.txt", f"key = {KEY}\n")
    solon.command("leak", "@leak.txt !`cat leak.txt` $ARGUMENTS")
    model.script(
        bash("head -c 15 leak.txt; sleep 0.1; tail -c +16 leak.txt"),
        bash(
            "for i in $(seq 9000); do echo $i $(<leak.txt); done" if output == "text" else "cat leak.txt >&2"
        ),
        call("read", path="leak.txt"),
        finish(f"it is {KEY}"),
    )
    options = ("--verbose", "--cache", "--output-format", output)
    done = solon("run", *options, "/leak", KEY, stdin=KEY, env={"DEPLOY_TOKEN": KEY})
    assert done.returncode == 0
    stored = [path.read_bytes().decode(errors="replace") for path in solon.state.rglob("*") if path.is_file()]
    for text in (str(model.requests), done.stdout, done.stderr, "".join(stored)):
        assert KEY not in text and "[masked:DEPLOY_TOKEN]" in text


def test_a_key_in_the_users_own_text_is_not_printed_back(solon):
    solon.command("leak", f"---\nverify: check {KEY}\n---\nUse {KEY}")
    for words in (["show", "/leak"], ["hook", "install", "pre-push", "/leak", KEY], ["hook", "list"]):
        done = solon(*words, env={"DEPLOY_TOKEN": KEY})
        assert KEY not in done.stdout + done.stderr and "[masked:DEPLOY_TOKEN]" in done.stdout


def test_withheld_until_passed(attempt):
    env, probe = {"NPM_TOKEN": KEY, "GH_TOKEN": KEY + "2"}, bash("echo ${#NPM_TOKEN} ${#GH_TOKEN} $NPM_TOKEN")
    (text,), done = attempt(probe, env=env, options=("--pass-env", "NPM_TOKEN"), status="failed")
    assert text.startswith(f"{len(KEY)} 0 [masked:NPM_TOKEN]\n")
    assert "withheld from commands: GH_TOKEN; --pass-env" in done.stderr


def test_keys_from_the_config_whatever_their_names(solon, model, attempt):
    alias = f'model = "openai/x"\nbase-url = "{model.url}"\n'
    solon.config(
        f'[models.a]\n{alias}api-key-env = "WORK"\n[models.b]\n{alias}api-key = "literal-in-config"\n'
    )
    solon.write("leak.txt", f"{KEY} literal-in-config")
    (text,), _ = attempt(bash("echo ${#WORK}; cat leak.txt"), env={"WORK": KEY})
    assert text.startswith("0\n[masked:WORK] [masked:")


def test_settings_that_builds_read_are_masked(solon, attempt):
    solon.write(".env", "PORT=12345678\nexport STRIPE_KEY='planted-one'\nDB=mysql://me:planted-two@db/x\n")
    solon.write(solon.home / ".npmrc", "//registry.invalid/:_authToken=planted-three\n")
    solon.write(solon.home / ".m2/settings.xml", "<server><password>planted-four</password></server>")
    (text,), _ = attempt(bash("cat .env ~/.npmrc ~/.m2/settings.xml"))
    assert "planted" not in text and "PORT=12345678" in text and text.count("[masked:") == 4


def test_a_key_that_a_message_cut_short_is_masked():
    known = Secrets({"A_TOKEN": KEY})
    assert known.mask(f"a {KEY[:12]}… b planted-x…") == "a [masked:A_TOKEN]… b planted-x…"


def test_a_key_as_a_json_key_or_in_place_of_a_variables_name(solon, model):
    model.script(finish(f'{{"{KEY}": 1}}'))
    assert solon.json("--json-schema={}", "hi", env={"A_TOKEN": KEY})["structured_output"] == {
        "[masked:A_TOKEN]": 1
    }
    solon.config(f'[models.work]\nmodel = "openai/x"\nbase-url = "{model.url}"\napi-key-env = "{KEY}"\n')
    for words in (["run", "--model=work", "hi"], ["doctor", "--model=work"]):
        done = solon(*words)
        assert KEY not in done.stdout + done.stderr and "api-key-env" in done.stdout + done.stderr


def test_the_projects_own_name_is_no_secret(solon, attempt):
    solon.write(".env", "POSTGRES_PASSWORD=bookshop\nKEY_PREFIX=inventory\nOTHER_PASSWORD=swordfish\n")
    solon.write("bookshop/app.py", "bookshop inventory swordfish\n")
    (seen,), _ = attempt(call("read", path="bookshop/app.py"))
    assert "bookshop inventory [masked:OTHER_PASSWORD]" in seen


@pytest.mark.parametrize("name", [".aws/credentials", ".ssh/id_ed25519", ".ssh/config"])
def test_a_credential_that_is_a_symlink_stays_hidden(solon, attempt, name):
    link = solon.home / name
    link.parent.mkdir()
    link.symlink_to(target := solon.write(solon.home / "dotfiles" / name, "planted"))
    seen, _ = attempt(bash(f"cat {link} {target}"), call("read", path=str(link)))
    assert ["planted" in text for text in seen] == [name == ".ssh/config"] * 2


FILES = {
    ".env.production": "API_KEY=planted-01\r\nPORT=12345678\r\n",
    "backend/.env": "\ufeffDB_PASSWORD=planted-02 # the real one\nSALT=planted03aaaa1111bbbb2222\n",
    "a/b/c/d/prod.env": 'PASSPHRASE="planted-04 with spaces"\n',
    ".envrc": "export API_KEY='planted-05'\n",
    "web/.npmrc": "//registry.invalid/:_authToken=planted-06\n",
    ".pypirc": "[pypi]\npassword = planted-07\n",
    ".netrc": "machine example.invalid login me password planted-08\n",
    "config/secrets.yml": "production:\n  secret_key_base: planted-09\n",
    "config/master.key": "planted-10\n",
    "credentials.json": '{"type": "user", "nested": {"clientSecret": "planted-11", "token":"planted-12"}}',
    "infra/prod.tfvars": 'db_password = "planted-13"\n',
    ".pgpass": "db:5432:app:me:planted-14\n",
    ".aws/credentials": "[default]\naws_secret_access_key = planted-15\n",
}


def test_every_credential_file_in_the_project(solon, model, attempt):
    for number in range(40):  # more folders than are searched at the start
        solon.write(f"folder{number}/file", "")
    for name, text in FILES.items():
        solon.write(name, text)
    solon.git("remote", "add", "origin", "https://me:planted-16@example.invalid/x.git")
    (text,), done = attempt(bash("grep -rh --exclude-dir=.git . .; git remote -v"), options=["--verbose"])
    assert text.count("[masked:") == 17 and "PORT=12345678" in text and "# the real one" in text
    stored = [path.read_text(errors="replace") for path in solon.state.rglob("*") if path.is_file()]
    assert "planted" not in str([model.requests, done.stdout, done.stderr, stored])


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        (".env", "DB_PASSWORD=@\n", "hunter2"),
        (".env", "MAIL_PW=`@`\n", "planted-value"),
        (".env", "STRIPE=@\n", "abcDEF123456"),
        (".env", "DB=Server=db;Password=@;\n", "planted-value"),
        (".env", "DB=me:@\\@tcp(db)/x\n", "planted-value"),
        ("env.local", "TOKEN_URL=@\n", "https://host/?k=" + "a1" * 12),
        ("secrets.yaml", "stripe: @\nname: app-2024\n", "planted-1234"),
        ("secrets.yaml", "token: |\n  @\n", "planted-value"),
        ("secrets/db_password.txt", "@\n", "planted-value"),
        ("credentials.json", '{"accessKeyId":"@"}', "planted-value"),
        ("credentials.json", '{"password": "@"}', "1 planted value"),
        (".docker/config.json", '{"auths": {"host": {"auth": "@"}}}', "cGxhbnRlZA=="),
        ("terraform.tfstate", '{"key": "Environment", "master_password": "@"}', "planted-value"),
        ("config/database.yml", "test:\n  password: @\n", "planted-value"),
    ],
)
def test_a_value_as_people_write_it(tmp_path, name, text, value):
    def filled(with_):
        return re.sub(r"(?<!\\)@", with_, text).replace("\\@", "@")

    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text(filled(value))
    assert re.sub(r"\[masked:[\w.-]+\]", "MASK", secrets_of(tmp_path).mask(filled(value))) == filled("MASK")


def secrets_of(folder):
    (folder / ".git").mkdir()
    secrets = Secrets({})
    secrets.add_project(find_project(str(folder)))
    return secrets


def test_settings_that_describe_a_secret_leave_the_code_readable(tmp_path):
    settings = (
        "CACHE_KEY=products\nKEY_PATH=certs/server.key\nTOKEN_EXPIRY=86400000\nJWT_ISSUER=my-company\n"
        "PASSWORD_RESET_URL=http://localhost:3000/reset\nUSE_AUTH=true\nBUCKET=logs-1234567890\n"
    )
    (tmp_path / ".env").write_text(f"{settings}DB_PASSWORD=root\n")
    text = f"{settings}root = 1\nDB_PASSWORD=rooted"
    assert secrets_of(tmp_path).mask(text) == text


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_files_in_utf16(solon, model, attempt, encoding):
    solon.write(".env", f"\ufeffDB_PASSWORD={KEY}\r\n".encode(encoding))
    solon.write("deploy.ps1", f"\ufeff$a = '{KEY}'\r\n$b = '{GITHUB}'".encode(encoding))
    seen, _ = attempt(bash("cat .env deploy.ps1"), call("read", path="deploy.ps1"))
    text = "".join(seen).replace("\0", "")
    assert (text.count("[masked:DB_PASSWORD]"), text.count("[masked:github-token]")) == (3, 2)
    assert "planted" not in text and "a1B2" not in text


def test_templates_labels_and_installed_packages_hold_no_secrets(solon, attempt):
    solon.write(".env.example", "API_KEY=your-key-here\n")
    solon.write(".env", "API_KEY=${OTHER_KEY}\nMODEL=claude-sonnet-4-5-20250929\n")
    solon.write("locales/credentials.json", '{"password": "Enter your password"}')
    solon.write("node_modules/x/.env", "API_KEY=from-a-fixture\n")
    (text,), _ = attempt(bash("cat .env* locales/* node_modules/x/.env"))
    assert "masked" not in text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"+token = '{GITHUB}'", "+token = '[masked:github-token]'"),
        (f"\n-{GITHUB}", "\n-[masked:github-token]"),
        ("AKIA" + "A1B2" * 4 + ",", "[masked:aws-access-key],"),
        ("key: sk-" + "ant-api03-" + "aB3" * 20, "key: [masked:api-key]"),
        ("xoxb" + "-1234567890-abcdefghij", "[masked:slack-token]"),
        ("eyJ" + "a" * 20 + ".eyJ" + "b" * 20 + "." + "c" * 30, "[masked:jwt]"),
        ("redis://:p@ss@db/0", "redis://:[masked:url-password]@db/0"),
        ("https://" + "a1" * 20 + "@host/x", "https://[masked:url-password]@host/x"),
        (
            "jdbc:mysql://db/x?user=a&password=b1&c=d",
            "jdbc:mysql://db/x?user=a&password=[masked:url-password]&c=d",
        ),
        ("postgres://me:ab/cd+ef1@db/x", "postgres://me:[masked:url-password]@db/x"),
        (r"https:\/\/me:pw1@host", r"https:\/\/me:[masked:url-password]@host"),
        ("jdbc:sqlserver://db;password=b1;c=d", "jdbc:sqlserver://db;password=[masked:url-password];c=d"),
        ("-APP_SECRET=" + "a1" * 16 + "\n", "-APP_SECRET=[masked:secret]\n"),
        ("AUTHORIZATION: basic " + "eC1h1" * 6, "AUTHORIZATION: basic [masked:authorization]"),
    ],
)
def test_shapes(text, expected):
    assert Secrets({}).mask(text) == expected == Secrets({}).mask(expected)


@pytest.mark.parametrize(
    "text",
    [
        "task-0123456789abcdef0123456789 sk-learn-is-a-library-for-learning npm_config_registry",
        "postgres://me:${DB_PASSWORD}@db f'mysql://{user}:{password}@db' postgres://postgres:postgres@db",
        "postgresql://test:test@localhost/test API_KEY=put-your-own-api-key-here",
        "ssh://git@host:22/x http://host:8080/@me http://host:80?mail=a@b",
        "if line == '-----BEGIN PRIVATE " + "KEY-----':\n    return parse(line)\n",
        PEM.replace("RSA PRIVATE KEY", "CERTIFICATE") + "PRIVATE KEY",
    ],
)
def test_what_only_looks_like_a_secret(text):
    assert Secrets({}).mask(text) == text


@pytest.mark.parametrize("prefix", ["", "+", "-", "deploy/key.txt:12:", "    "])
@pytest.mark.parametrize("lines", [slice(None), slice(3), slice(1, None)])
def test_a_private_key_keeps_its_lines_and_frames(prefix, lines):
    shown = [prefix + line for line in PEM.splitlines()[lines]]
    expected = [line if "-----" in line else f"{prefix}[masked:private-key]" for line in shown]
    assert Secrets({}).mask("\n".join(shown)).splitlines() == expected


def test_a_private_key_in_json():
    masked = Secrets({}).mask(json.dumps(PEM))
    assert json.loads(masked).splitlines()[1:-1] == ["[masked:private-key]"] * 3


def test_a_committed_key_is_masked_in_a_diff_and_a_read(solon, attempt):
    solon.write("deploy.txt", f"{PEM}{GITHUB}\n")
    solon.git("add", ".")
    seen, _ = attempt(bash("git diff --cached"), call("read", path="deploy.txt"))
    assert "+[masked:private-key]\n" in seen[0] and "+[masked:github-token]" in seen[0]
    assert not [secret for secret in (*KEY_LINES, GITHUB) if secret in str(seen)]


@pytest.mark.parametrize(
    "unit",
    [
        "://a:",
        "KEY=",
        "diff --git .env\n+A_KEY=abcd\n",
        "a\0",
        "sk-",
        "eyJ",
        "://a:b@",
        "PRIVATE KEY" + "A" * 50 + "\n",
        "-",
    ],
)
def test_masking_time_is_linear(unit):
    began = time.process_time()
    Secrets({}).mask(unit * (200_000 // len(unit)) + "@")
    assert time.process_time() - began < 1


def test_a_diff_hides_what_a_credential_file_held_before(solon, attempt):
    solon.write("api/.env.production", "PORT=8080\nDB_PASSWORD=planted-old\n")
    solon.write("secrets.yml", 'key: planted-header\ntoken: "planted-older"\n')
    solon.git("add", ".")
    solon.git("commit", "-qm", "Add")
    solon.git("rm", "-q", "api/.env.production")
    solon.write("secrets.yml", "key: planted-header\ntoken: planted-new\n")
    solon.git("commit", "-qam", "Rotate")
    solon.git("rm", "-q", "secrets.yml")
    seen, _ = attempt(
        bash("git diff HEAD; git log -p; git show -U0"), bash("echo '[masked:DB_PASSWORD]' > x")
    )
    assert "-PORT=8080\n-DB_PASSWORD=[masked:DB_PASSWORD]\n" in seen[0] and "planted" not in seen[0]
    assert "only stands for a secret" in seen[1]


def test_a_review_hides_the_values_of_a_deleted_dotenv(solon, model):
    solon.write("old/.env.production", "DB_PASSWORD=planted-old\n")
    solon.git("add", ".")
    solon.git("commit", "-qm", "Add")
    solon.git("rm", "-q", "old/.env.production")
    model.respond = lambda body: finish()
    solon("/review")
    assert "-DB_PASSWORD=[masked:DB_PASSWORD]" in str(model.requests) and "planted" not in str(model.requests)


def test_a_tool_call_that_holds_a_mask_is_refused(solon, attempt):
    solon.write(".env", f"DB_PASSWORD={KEY}\n")
    settings_file = solon.write("app.ini", text := f"password = {KEY}\n")
    seen, _ = attempt(
        bash("cat > app.ini <<'END'\npassword = [masked:DB_PASSWORD]\nEND"),
        call("write", path="app.ini", content="[masked:github-token]"),
        call("edit", path="app.ini", old="password", new="[masked:DB_PASSWORD]"),
    )
    assert all("only stands for a secret" in each for each in seen) and settings_file.read_text() == text


def test_a_mask_that_got_into_a_file_gives_way_to_the_value(solon, attempt):
    solon.write(".env", f"DB_PASSWORD={KEY}\n")
    text = f"a = {KEY}\nb = x://me:one@db\nc = x://me:two@db\n{PEM}" + "filler\n" * 3000
    solon.write("app.ini", text)
    spill = f"{solon.state}/projects/*/spill/*.txt"
    _, done = attempt(
        bash("cat app.ini"), bash(f"sed s/filler/new/ {spill} > app.ini; head -1 app.ini > copy")
    )
    assert (solon.project / "app.ini").read_text() == text.replace("filler", "new")
    assert "app.ini: put back a secret" in done.stderr and "copy holds [masked:DB_PASSWORD]" in done.stderr


def test_the_configs_key_is_hidden_by_show_and_hook_list(solon):
    solon.config(f'[models.work]\nmodel = "openai/x"\napi-key = "{KEY}"\n')
    solon.command("leak", f"Use {KEY}")
    for words in (["show", "/leak"], ["hook", "install", "pre-push", "/leak", KEY], ["hook", "list"]):
        done = solon(*words)
        assert KEY not in done.stdout + done.stderr and "[masked:api-key]" in done.stdout
