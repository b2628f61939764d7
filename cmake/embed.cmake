# Script: writes the file `input` to `output` as a C array named `symbol`.
file(READ ${input} hex HEX)
string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${hex}")
file(WRITE ${output} "const char ${symbol}[] = {${bytes}0};\n")
