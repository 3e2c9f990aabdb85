"""What rows show only together: the wrong kind of file, mixed currencies, leaks, stray positions and blank studios."""
