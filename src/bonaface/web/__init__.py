"""What the service and the study share: access, guards and listening."""
