package service

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
)

// otherKeyVar holds the key of any service that has no variable of its own.
const otherKeyVar = "TURNOUT_API_KEY"

// openAIClient picks the one key that the address may be sent.
func openAIClient(baseURL string) (*client, error) {
	if baseURL == "" && os.Getenv("OPENAI_BASE_URL") != "" {
		return nil, errors.New("OPENAI_BASE_URL is set but is not used: name the service with --base-url")
	}
	base, err := parseBase(cmp.Or(strings.TrimSpace(baseURL), "https://api.openai.com/v1"))
	if err != nil {
		return nil, err
	}
	c := &client{base: base, keyVar: keyVarOf(base)}
	c.hosted = c.keyVar != otherKeyVar
	c.key = strings.TrimSpace(os.Getenv(c.keyVar))
	switch {
	case base.User != nil:
		return nil, fmt.Errorf("the base URL cannot hold a user or password: put the key in %s", c.keyVar)
	case c.key == "" && c.hosted:
		return nil, fmt.Errorf("%s needs a key: set %s, or name another service with --base-url", base.Host, c.keyVar)
	case strings.ContainsFunc(c.key, func(r rune) bool { return r <= ' ' || r > '~' }):
		return nil, fmt.Errorf("%s holds a space or a character that no key has: set it again", c.keyVar)
	case c.key != "" && base.Scheme == "http" && !Loopback(base):
		return nil, fmt.Errorf("%s is not sent over plain http to %s: use https, or unset it", c.keyVar, base.Host)
	}
	return c, nil
}

// CheckTeamURL keeps a team file from choosing who gets a key. OpenAI's and
// Gemini's keys are bound to their hosts, but the other goes to any server,
// so the user must have named that one with --base-url.
func CheckTeamURL(fromFile, fromFlag string) error {
	target, err := parseBase(fromFile)
	if err != nil || keyVarOf(target) != otherKeyVar || os.Getenv(otherKeyVar) == "" {
		return err
	}
	if named, err := parseBase(fromFlag); err == nil && named.Scheme == target.Scheme && strings.EqualFold(named.Host, target.Host) {
		return nil
	}
	return fmt.Errorf("a team file cannot send %s to %s://%s: name that server with --base-url if the key is for it, or unset the key",
		otherKeyVar, target.Scheme, target.Host)
}

// parseBase also takes the address of an endpoint, as people paste it.
func parseBase(address string) (*url.URL, error) {
	base, err := url.Parse(strings.TrimSpace(address))
	if err != nil || base.Hostname() == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, errors.New("the base URL must look like https://HOST/v1 or http://localhost:PORT/v1")
	}
	base.Path = strings.TrimRight(base.Path, "/")
	base.Path = strings.TrimSuffix(strings.TrimSuffix(base.Path, "/chat/completions"), "/embeddings")
	base.Path = cmp.Or(base.Path, "/")
	return base, nil
}

func keyVarOf(base *url.URL) string {
	switch host := strings.TrimSuffix(strings.ToLower(base.Host), ":443"); {
	case host == "api.openai.com", strings.HasSuffix(host, ".api.openai.com"):
		return "OPENAI_API_KEY"
	case host == "generativelanguage.googleapis.com":
		return "GEMINI_API_KEY"
	}
	return otherKeyVar
}
