module sluicebox

go 1.24

require github.com/goccy/go-json v0.12.0
