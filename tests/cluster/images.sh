# Builds the images from files on this machine, with no registry. Tiara's is the last stage of deploy/Dockerfile.
build_image() {
  local name=$1
  shift
  local buildah=(buildah --storage-driver vfs --root "$scratch/buildah" --runroot "$scratch/buildah-run")
  "${buildah[@]}" build --quiet --isolation chroot --signature-policy "$scratch/policy.json" --tag "localhost/$name:test" "$@"
  "${buildah[@]}" push --quiet --signature-policy "$scratch/policy.json" "localhost/$name:test" \
    "docker-archive:$scratch/$name.tar:localhost/$name:test"
}

build_images() {
  echo '{"default": [{"type": "insecureAcceptAnything"}]}' >"$scratch/policy.json"
  export CONTAINERS_HELPER_BINARY_DIR=/usr/lib/podman

  build_image tiara --file deploy/Dockerfile --target cpu --build-context "files=$1" deploy

  local tools=$scratch/tools file
  for file in /usr/bin/{redis-server,redis-cli,busybox} $(ldd /usr/bin/redis-{server,cli} | grep -oP '(?<=\s)/\S+' | sort -u); do
    install -D "$file" "$tools/files$file"
  done
  for file in sh cat rm; do ln -s busybox "$tools/files/usr/bin/$file"; done
  # It also serves as the pause image.
  printf 'FROM scratch\nCOPY files /\nENV PATH=/usr/bin\nUSER 65532\nENTRYPOINT ["busybox", "sleep", "100000"]\n' >"$tools/Dockerfile"
  build_image redis "$tools"
}
