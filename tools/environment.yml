# The compilers and libraries from conda-forge, for a machine on which you are not root.
# docs/installing.md has the commands.
channels: [conda-forge]
dependencies:
  - gxx=14
  - cmake
  - ninja
  - pkg-config
  - catch2
  - cli11
  - fmt
  - nlohmann_json
  - openblas=*=openmp*
  - libarchive
  - libexif
  - libjpeg-turbo
  - libparquet
  - libutf8proc
  - libwebp-base
  - xxhash
  - zlib
