# shellcheck shell=bash

# copy_licences FOLDER LIBRARY...: the licence of the Debian package of each library's file name.
copy_licences() {
  local folder=$1 library package
  for library in "${@:2}"; do
    package=$(dpkg-query --search "*/$library" | awk -F: 'NR == 1 { print $1 }')
    install -D --mode=644 "/usr/share/doc/$package/copyright" "$folder/$package/copyright"
  done
  # Those files refer to these for the full texts.
  cp --recursive --dereference /usr/share/common-licenses "$folder"
}
