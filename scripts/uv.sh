# Sourced from the root of the checkout: installs uv there, and names it $uv.
if [ ! -x .envs/uv/bin/uv ]; then
  python3 -m venv .envs/uv
  .envs/uv/bin/pip install --quiet --constraint constraints.txt uv
fi
uv=$PWD/.envs/uv/bin/uv
# The converters need particular Pythons. uv downloads one only if it finds none, and it does not look inside pyenv.
if command -v pyenv >/dev/null; then
  for folder in "$(pyenv root)"/versions/3.*/bin; do PATH=$PATH:$folder; done
fi
