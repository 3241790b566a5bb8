package tlscerts

// Reason classifies a [State], for alerts, logs and decisions. Its value is fit
// for a metric's label.
type Reason string

// The reasons.
const (
	// Valid means that the pair is good and nothing is awaited.
	Valid Reason = "valid"
	// Renewing means that the pair is good and its successor is awaited.
	Renewing Reason = "renewing"
	// Overdue is Renewing after [State.OverdueAt].
	Overdue Reason = "overdue"
	// Unanswered means that there is no pair yet, and no word from the provider.
	Unanswered Reason = "unanswered"
	// Denied means that the provider refused the newest request, or says that it
	// does not sign its like. An earlier pair may still be good.
	Denied Reason = "denied"
	// Unusable means that the provider's answer to the newest request failed
	// verification. An earlier pair may still be good.
	Unusable Reason = "unusable"
	// Revoked means that the provider revoked the certificate.
	Revoked Reason = "revoked"
	// Expired means that the pair has expired.
	Expired Reason = "expired"
	// OverLimit means that the request was not filed, being too large or one too many.
	OverLimit Reason = "over-limit"
	// Unknown means that the key or the relation could not be read. The charm
	// should go on serving whatever it served.
	Unknown Reason = "unknown"
)
