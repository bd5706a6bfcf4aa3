module transform

go 1.27

require sluicebox v0.0.0

require github.com/goccy/go-json v0.12.0 // indirect

replace sluicebox => ./.sluicebox/guest-sdk/go
