import sys
from pathlib import Path

from jobflow.generate import generated_files

repository = Path(__file__).resolve().parents[2]
if not (repository / "pyproject.toml").is_file():
    sys.exit("This writes into a checkout of jobflow, and needs an editable install of one.")
for name, text in generated_files(repository).items():
    (repository / name).parent.mkdir(exist_ok=True)
    (repository / name).write_text(text, encoding="utf-8")
