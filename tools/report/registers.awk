# Makes a table in Markdown of what RADV prints for the test `with_radv_every_pipeline_compiles`.
# A shader has a row for each stage, with the least and the most of its variants.

BEGIN { columns = split("VGPRs|Spilled SGPRs|Spilled VGPRs|Subgroups per SIMD", figures, "|") }

/^Compiler: / { print substr($0, 11) "\n" }
/^Listed: / {
  file = $3
  sub(/^(embedded:\/\/(bevy_shadecraft\/)?|src\/)/, "", file)
  listed[$2] = "`" file "` | " $2
}
/^Compiled/ { split("", listed) }
/^(Vertex|Pixel|Compute) Shader/ { row = listed[$1 == "Pixel" ? "Fragment" : $1] }

row != "" && /: [0-9]+$/ {
  split($0, parts, ": ")
  # A SIMD of these chips holds 32 subgroups.
  value = parts[1] == "Subgroups per SIMD" ? int(100 * parts[2] / 32 + 0.5) : parts[2] + 0
  key = row SUBSEP parts[1]
  if (!(key in least) || value < least[key]) least[key] = value
  if (!(key in most) || value > most[key]) most[key] = value
  rows[row]
}

END {
  print "| Shader | Stage | Vector registers | Scalar spills | Vector spills | Occupancy, % |"
  print "|---|---|---|---|---|---|"
  fflush()
  for (row in rows) {
    line = "| " row " |"
    for (column = 1; column <= columns; column++) {
      key = row SUBSEP figures[column]
      line = line " " least[key] (least[key] == most[key] ? "" : " to " most[key]) " |"
    }
    print line | "sort"
  }
}
