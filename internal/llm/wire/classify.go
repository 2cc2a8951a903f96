package wire

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"

	"deepagent/internal/config"
	"deepagent/internal/llm"
)

// cause goes by the body before the status, which servers choose freely.
func (f *Failure) cause() llm.Cause {
	switch {
	// First, because these quote the model's own text, which may say anything.
	case f.Says("error parsing tool call", "failed to parse tool call", "failed to parse input at pos", "tool_use_failed",
		"tool call validation failed", "malformed_function_call", "xml syntax error", "tool call parsing failed", "does not match the expected"):
		return llm.BadCall
	case f.isQuota():
		return llm.Refused
	case f.Status == http.StatusTooManyRequests:
		return llm.Transient
	case f.isOverflow():
		return llm.Overflow
	case f.Status == http.StatusUnauthorized, f.Says("authentication_error", "invalid_api_key", "api key not valid", "invalid api key"),
		f.Status == http.StatusForbidden && !f.Says("moderation", "flagged", "region", "country"):
		return llm.Unauthorized
	case f.isTemplate(), f.IsMemory(), f.isSchema(), f.Says("unknown model architecture", "unable to load model", "error loading model"):
		return llm.Refused
	case f.isNoModel():
		return llm.NoModel
	case f.Says("overloaded", "rate_limit"), f.Status == http.StatusRequestTimeout, f.Status == http.StatusConflict:
		return llm.Transient
	case f.Status == http.StatusNotImplemented, f.Says("invalid_request_error", "not_supported_error", "is not supported", "does not support", "missing data required for image"):
		return llm.Refused
	case f.Status == 0, f.Status >= http.StatusInternalServerError:
		return llm.Transient
	}
	return llm.Refused
}

func (f *Failure) isQuota() bool {
	return f.Status == http.StatusPaymentRequired || f.Says("insufficient_quota", "credit balance", "insufficient credits",
		"insufficient balance", "billing_error", "billing_hard_limit", "arrearage", "usage limit", "spend limit")
}

func (f *Failure) isOverflow() bool {
	return f.Status == http.StatusRequestEntityTooLarge || f.Says("exceed_context_size", "context_length_exceeded",
		"available context size", "maximum context length", "context length of only", "context size has been exceeded",
		"prompt is too long", "prompt too long", "longer than the context length", "exceeds the context", "exceed context limit",
		"greater than the context length", "model's context length", "maximum model length", "maximum prompt length", "range of input length",
		"maximum number of tokens allowed", "reduce the length of the messages", "no user query found", "request_too_large")
}

func (f *Failure) isTemplate() bool {
	return f.Says("jinja", "chat template", "prompt template", "template:", "raise_exception", "system message must be", "roles must alternate")
}

func (f *Failure) isSchema() bool {
	return f.Says("json schema", "input_schema", "invalid schema", "invalid_function_parameters", "function_declarations",
		"function.parameters", "failed to parse grammar", "error resolving ref", "unrecognized schema")
}

func (f *Failure) isNoModel() bool {
	return f.Says("model_not_found", "no models loaded", "invalid model", "not a valid model", "unknown model", "model is required") ||
		f.Says("model") && f.Says("not found", "not exist", "not_found_error") && f.Status < http.StatusInternalServerError
}

// IsMemory reports a model that does not fit in the server's memory.
func (f *Failure) IsMemory() bool {
	return f.Says("more system memory", "out of memory", "out of device memory", "malloc failed", "failed to allocate", "unable to allocate",
		"not enough memory", "insufficient memory", "memory layout cannot be allocated", "failed to reserve graph", "terminated: signal: killed")
}

// Explain turns any error of a request into the context's error or an *llm.Error.
func (m *Model) Explain(ctx context.Context, err error) error {
	var (
		known       *llm.Error
		failure     *Failure
		network     *net.OpError
		certificate *tls.CertificateVerificationError
	)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.As(err, &known):
		return known
	case errors.As(err, &failure):
		return m.explainFailure(failure)
	case errors.Is(err, errSilent):
		return sentence(llm.Transient, "The model server at %s sent nothing for %s; if it is only slow, raise [model].timeout_seconds.", m.address, m.settings.Timeout)
	case errors.Is(err, errNotStream):
		return sentence(llm.Refused, "%s answered with a web page, not as a model server; check [model].base_url.", m.address)
	case errors.Is(err, errHuge):
		return sentence(llm.Refused, "The model server sent more than %d MB in one piece; set [model].max_tokens to keep its replies shorter.", maxFrame>>20)
	case errors.As(err, &certificate):
		return sentence(llm.Unreachable, "The certificate of %s is not trusted; add its authority to this computer, or correct [model].base_url.", m.address)
	case errors.As(err, &network) && (network.Op == "dial" || network.Op == "proxyconnect"),
		hasAny(err.Error(), "unsupported protocol scheme", "no Host in request", "HTTP response to HTTPS", "tls: first record", "malformed HTTP"):
		return sentence(llm.Unreachable, "No model server answers at %s; %s, or correct [model].base_url.", m.address, m.howToStart())
	case hasAny(err.Error(), "invalid header field"):
		return sentence(llm.Refused, "The key or a header holds a character that cannot be sent; correct [model].api_key or [model].headers.")
	}
	return sentence(llm.Transient, "The answer from %s broke off before its end; try again, and see that server's log if it keeps happening.", m.address)
}

func (m *Model) howToStart() string {
	switch {
	case !m.local:
		return "check the network"
	case m.settings.API == config.Ollama:
		return "start Ollama with `ollama serve`"
	}
	return "start it"
}

func (m *Model) explainFailure(f *Failure) *llm.Error {
	name, said := m.settings.Name, m.quote(f)
	switch cause := f.cause(); {
	case errors.Is(f, errRedirect):
		return sentence(llm.Refused, "%s redirects to %s, which is not followed; if you trust that address, put it in [model].base_url.", m.address, mask(f.Text, m.secrets))
	case cause == llm.BadCall:
		return sentence(cause, "The model wrote a tool call that its server could not read; try again, or use a model that is better at tools.")
	case cause == llm.Overflow:
		return sentence(cause, "The conversation does not fit the context window of %s; compact it or start a new chat, or give the model a larger window.", name)
	case cause == llm.Unauthorized && m.settings.APIKey == "":
		return sentence(cause, "%s needs a key or a sign-in%s; set [model].api_key or DEEPAGENT_MODEL_API_KEY.", m.address, said)
	case cause == llm.Unauthorized: // not quoted: servers echo part of the key
		return sentence(cause, "%s did not accept the key; check [model].api_key, and that it may use this model.", m.address)
	case cause == llm.NoModel && m.settings.API == config.Ollama:
		return sentence(cause, "Ollama has no model %q; run `ollama pull %s`, or correct [model].name.", name, name)
	case cause == llm.NoModel:
		return sentence(cause, "%s has no model %q%s; load it there, or correct [model].name.", m.address, name, said)
	case cause == llm.Transient:
		err := sentence(cause, "The model server is busy or failed%s; try again in a moment.", said)
		err.RetryAfter = f.RetryAfter
		return err
	case f.isQuota():
		return sentence(cause, "The account's quota or credit is used up%s; top it up, or choose another model.", said)
	case f.IsMemory():
		return sentence(cause, "The server lacks the memory for %s%s; free some, lower [model].context_window or choose a smaller model.", name, said)
	case f.isTemplate():
		return sentence(cause, "The chat template of %s refused the conversation%s; update the model or its template, or choose another model.", name, said)
	case f.Status == http.StatusNotFound || f.Status == http.StatusMethodNotAllowed:
		return sentence(cause, "%s does not serve this API%s; check [model].provider and base_url, which ends in /v1 only for OpenAI-compatible servers.", m.address, said)
	}
	return sentence(llm.Refused, "The model server refused the request%s; check the [model] settings, or choose another model.", said)
}

// quote gives the server's words in brackets: short, on one line, without secrets.
func (m *Model) quote(f *Failure) string {
	const keep = 240
	text := []rune(strings.Join(strings.Fields(mask(f.Text, m.secrets)), " "))
	if len(text) > keep { // a template's error comes after its source
		text = append(append(text[:keep/2:keep/2], '…'), text[len(text)-keep/2:]...)
	}
	switch {
	case len(text) > 0:
		return " (" + strings.TrimRight(string(text), ".") + ")"
	case f.Status != 0:
		return fmt.Sprintf(" (HTTP %d)", f.Status)
	}
	return ""
}

func sentence(cause llm.Cause, format string, args ...any) *llm.Error {
	return &llm.Error{Cause: cause, Message: fmt.Sprintf(format, args...)}
}
