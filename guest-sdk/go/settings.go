package sluicebox

import "fmt"

// Settings are the user's --set KEY=VALUE settings. A unit test can fill it.
var Settings = map[string]string{}

type misconfigured struct{ error }

// Setting gives one that must be there. The error is as from [Misconfigured].
func Setting(key string) (string, error) {
	value, found := Settings[key]
	if !found {
		return "", Misconfigured("the setting %s is missing; pass --set %[1]s=VALUE", key)
	}
	return value, nil
}

// Misconfigured makes an error that stops the stream and blames no message.
func Misconfigured(format string, arguments ...any) error {
	return misconfigured{fmt.Errorf(format, arguments...)}
}
