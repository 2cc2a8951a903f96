package auth

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/crypto/argon2"
)

// OWASP's settings for argon2id.
const (
	argonMemory = 19 << 10 // KiB
	argonPasses = 2
	argonLanes  = 1
)

const (
	shortestPassword = 8
	longestPassword  = 1024
	hashFormat       = "$argon2id$v=19$m=%d,t=%d,p=%d$%s"
)

// hashing bounds the memory that a flood of sign-ins can take.
var hashing = make(chan struct{}, 2)

func derive(password string, salt []byte, memory, passes uint32, lanes uint8) string {
	hashing <- struct{}{}
	defer func() { <-hashing }()
	return base64.RawStdEncoding.EncodeToString(argon2.IDKey([]byte(password), salt, passes, memory, lanes, 32))
}

// hashPassword returns a password's hash in the PHC string format.
func hashPassword(password string) string {
	salt := []byte(rand.Text())
	tail := base64.RawStdEncoding.EncodeToString(salt) + "$" + derive(password, salt, argonMemory, argonPasses, argonLanes)
	return fmt.Sprintf(hashFormat, argonMemory, argonPasses, argonLanes, tail)
}

func verifyPassword(hash, password string) bool {
	var memory, passes uint32
	var lanes uint8
	var tail string
	if _, err := fmt.Sscanf(hash, hashFormat, &memory, &passes, &lanes, &tail); err != nil {
		return false
	}
	encodedSalt, want, _ := strings.Cut(tail, "$")
	salt, err := base64.RawStdEncoding.DecodeString(encodedSalt)
	return err == nil && equal(derive(password, salt, memory, passes, lanes), want)
}

func checkNewPassword(password string) error {
	if utf8.RuneCountInString(password) < shortestPassword || len(password) > longestPassword {
		return Refusal(fmt.Sprintf("A password needs %d to %d characters.", shortestPassword, longestPassword))
	}
	if password == samplePassword {
		return Refusal("That is the sample password, which anyone could guess. Choose another.")
	}
	return nil
}

// equal compares secrets in a time that tells nothing about them.
func equal(a, b string) bool {
	return subtle.ConstantTimeCompare([]byte(digest(a)), []byte(digest(b))) == 1
}
