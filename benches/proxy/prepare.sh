# Sourced by the two benchmarks beside FastMCP's proxy: installs it, and builds Noodle and their programs.
cd "$(dirname "$0")/../.."
target=$PWD/target
if ! cmp -s benches/proxy/requirements.txt "$target/fastmcp/requirements.txt"; then
  python3 -m venv --clear "$target/fastmcp"
  "$target/fastmcp/bin/pip" install --quiet --requirement benches/proxy/requirements.txt >&2
  cp benches/proxy/requirements.txt "$target/fastmcp"
fi
benches/build
cargo build --release --locked --manifest-path benches/proxy/Cargo.toml --target-dir "$target"
fastmcp=("$target/fastmcp/bin/python" "$PWD/benches/proxy/fastmcp_proxy.py")
