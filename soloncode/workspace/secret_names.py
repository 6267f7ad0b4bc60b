"""Tells from its name whether a variable is secret, and finds by theirs the files that hold credentials."""

import os
import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator

from soloncode.workspace import build_output
from soloncode.workspace.project import Project

_WORDS = {"KEY", "PASS", "PWD", "PAT", "AUTH", "AUTHORIZATION", "COOKIE", "CREDS", "DSN", "JWT", "WEBHOOK"}
_ENDINGS = (
    *("TOKEN", "SECRET", "SECRETS", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "CREDENTIALS"),
    *("APIKEY", "ACCESSKEY", "SECRETKEY", "PRIVATEKEY"),
)
# AUTH_URL and AUTH_USER_MODEL configure a log-in, and their values are all over the project's code.
_ABOUT_AUTH = {"URL", "URI", "HOST", "DOMAIN", "ENDPOINT", "PROVIDER", "BACKEND", "MODEL", "METHOD", "TYPE"}
_WORDS_IN_FILES = {"PW", "PIN", "SALT", "PEPPER", "SIGNING"}
# As the last word: KEY_PATH and TOKEN_TTL describe a secret.
_ABOUT_A_SECRET = {
    *("PATH", "FILE", "DIR", "DOMAIN", "ISSUER", "AUDIENCE", "ALGORITHM", "LENGTH", "ENABLED"),
    *("TTL", "EXPIRY", "EXPIRATION", "LIFETIME", "TIMEOUT", "ROUNDS", "URL", "URI", "ENDPOINT"),
}
_KEYS_OF_DATA = ("CACHE_KEY", "SORT_KEY", "PARTITION_KEY", "ROUTING_KEY", "PROJECT_KEY")

_DOTENV_NAMES = (".envrc", ".flaskenv", ".dev.vars", ".secrets")
_CREDENTIAL_NAMES = (
    *(".npmrc", ".yarnrc", ".yarnrc.yml", ".pypirc", ".netrc", ".pgpass", ".git-credentials", ".my.cnf"),
    *(".s3cfg", ".boto", ".dockercfg", ".vault-token", ".sentryclirc", ".terraformrc", "kubeconfig"),
    *("auth.json", "settings.xml", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"),
    *(".htpasswd", ".mcp.json", "token.json", "database.yml", "local.settings.json"),
    *(f"{name}.properties" for name in ("gradle", "local", "key", "keystore", "sentry")),
)
_CREDENTIAL_ENDINGS = (
    *(".pem", ".key", ".p8", ".secret", ".token"),
    *(".tfvars", ".tfvars.json", ".tfstate", ".tfstate.backup"),
)
_CREDENTIAL_FOLDERS = ("secrets", ".secrets", ".credentials", ".docker", ".kube")
_CREDENTIAL_WORDS = ("secret", "credential", "service-account", "service_account", "serviceaccount")
_SETTINGS_FORMATS = ("", "json", "yml", "yaml", "toml", "ini", "cfg", "conf", "properties", "txt", "xml")
_TEMPLATE_WORDS = {"example", "sample", "template", "dist", "defaults"}
_CODE_FORMATS = ("js", "mjs", "cjs", "ts", "py", "rb", "go", "rs", "md")
_STAGES = ("local", "dev", "development", "test", "staging", "prod", "production")
_HINTS = (".env", "env.", *_DOTENV_NAMES, *_CREDENTIAL_NAMES, *_CREDENTIAL_ENDINGS, *_CREDENTIAL_WORDS)
_ENTRIES_WITHOUT_GIT = 100_000  # such a project may be a whole home folder


def is_secret(name: str) -> bool:
    if name in ("PWD", "SSH_AUTH_SOCK") or name.startswith("GIT_CONFIG_KEY_"):
        return False
    words = [word.rstrip("0123456789") for word in name.upper().replace("-", "_").split("_")]
    if words[-1] in ("NAME", "PREFIX"):
        return False
    if words[-1] in _ABOUT_AUTH:
        words = [word for word in words if word != "AUTH"]
    return any(word in _WORDS or word.endswith(_ENDINGS) for word in words)


def is_secret_setting(name: str) -> bool:
    """For a name in a file. Its value is masked all over the project, so a description must not count."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", name).upper()
    words = name.split("_")
    is_a_description = words[-1] in _ABOUT_A_SECRET or name.endswith(_KEYS_OF_DATA)
    if is_a_description and "WEBHOOK" not in words:
        return False
    return is_secret(name) or words[-1] in _WORDS_IN_FILES


def is_dotenv(file_name: str) -> bool:
    name = file_name.lower()
    if name.startswith((".env.", ".env-", ".env_", *_DOTENV_NAMES)) or name.endswith(".env"):
        return True
    stem, _, suffix = name.rpartition(".")
    return (stem == "env" and suffix in _STAGES) or (".env." in name and suffix not in _CODE_FORMATS)


def is_credential_file(file_name: str, among_secrets: bool = False) -> bool:
    """Dotenv files count. Templates do not: their values are placeholders, which the docs repeat."""
    name = file_name.lower()
    _, *suffixes = name.lstrip(".").split(".")
    if _TEMPLATE_WORDS.intersection(suffixes):
        return False
    if is_dotenv(name) or name in _CREDENTIAL_NAMES or name.endswith(_CREDENTIAL_ENDINGS):
        return True
    holds_settings = "".join(suffixes[-1:]) in _SETTINGS_FORMATS
    return holds_settings and (among_secrets or any(word in name for word in _CREDENTIAL_WORDS))


def credential_files(folder: str, names: Collection[str]) -> list[str]:
    """Their paths. One look at all the names together rules most folders out."""
    if os.path.basename(folder.rstrip("/")) in _CREDENTIAL_FOLDERS:
        return [os.path.join(folder, name) for name in names if is_credential_file(name, among_secrets=True)]
    together = "/".join(names).lower()
    if not any(hint in together for hint in _HINTS):
        return []
    return [os.path.join(folder, name) for name in names if is_credential_file(name)]


def credential_files_by_folder(project: Project, first: Iterable[str]) -> Iterator[list[str]]:
    """In these folders, and then in those below them, level by level."""
    folders, entries_seen = deque(first), 0
    while folders and (project.is_git or entries_seen < _ENTRIES_WITHOUT_GIT):
        folder = folders.popleft()
        try:
            with os.scandir(folder) as entries:
                is_folder = {entry.name: entry.is_dir(follow_symlinks=False) for entry in entries}
        except OSError:
            continue
        entries_seen += len(is_folder)
        if build_output.holds_built_files(is_folder) and folder not in project.folders:
            continue
        for name in filter(is_folder.get, is_folder):
            is_skipped = name == ".git" or build_output.is_built_folder(name, is_folder)
            if not is_skipped and f"{folder}/{name}" not in project.folders:
                folders.append(f"{folder}/{name}")
        yield credential_files(folder, is_folder)
