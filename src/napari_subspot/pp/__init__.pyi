from ._reduce import reduce as reduce
