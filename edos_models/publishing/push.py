"""Publishing to the Hugging Face Hub. Each repo changes in one commit, so it is never half updated."""

from pathlib import Path

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi
from huggingface_hub.errors import HfHubHTTPError, RepositoryNotFoundError
from huggingface_hub.utils import httpx

from ..errors import EdosError
from .repos import Repo, plan

# Such files, if a push does not bring them, belong to an earlier model. Any others are their owner's.
MODEL_SUFFIXES = (".safetensors", ".json", ".py", ".bin", ".onnx")


def push(source: str | Path, org: str, public: bool = False, dry_run: bool = False) -> list[Repo]:
    """Publish a run, one of its models, or "builtin". A dry run makes no request."""
    repos = plan(source, org)
    if dry_run:
        return repos
    api = HfApi()
    try:
        # Every repo is checked before the first one changes.
        was_public = [_check_visibility(api, repo, public) for repo in repos]
        for repo, before in zip(repos, was_public, strict=True):
            if before is None:
                api.create_repo(repo.id, private=not public)
            _commit(api, repo)
            if public and before is False:
                api.update_repo_settings(repo.id, private=False)
    except (httpx.HTTPError, OSError, RuntimeError) as error:  # a failed upload is a RuntimeError
        if isinstance(error, HfHubHTTPError) and error.response.status_code in (401, 403):
            raise EdosError(
                f"The Hub refused access to {org}. Run `hf auth login` with a token that can write there."
            ) from error
        cause = " ".join(str(error).split())
        raise EdosError(f"The push stopped ({cause}). Run the same command again to finish it.") from error
    return repos


def _check_visibility(api: HfApi, repo: Repo, public: bool) -> bool | None:
    """Whether the repo is public now, or None if it does not exist."""
    try:
        is_public = not api.model_info(repo.id).private
    except RepositoryNotFoundError:
        return None
    if is_public and not public:
        raise EdosError(f"{repo.id} already exists and is public. Pass --public, or choose another --org.")
    if public and not is_public:
        titles = {commit.title for commit in api.list_repo_commits(repo.id)}
        if titles - {"initial commit", _title(repo)}:
            raise EdosError(
                f"{repo.id} is private, and --public would expose what its history holds besides this run. "
                "Make it public in its settings on the Hub, or choose another --org."
            )
    return is_public


def _commit(api: HfApi, repo: Repo) -> None:
    stale = [
        CommitOperationDelete(name)
        for name in api.list_repo_files(repo.id)
        if name not in repo.files and name.endswith(MODEL_SUFFIXES) and "/" not in name
    ]
    fresh = [CommitOperationAdd(name, content) for name, content in repo.files.items()]
    api.create_commit(repo.id, [*stale, *fresh], commit_message=_title(repo))


def _title(repo: Repo) -> str:
    return f"Publish run {repo.run}"
